# Snakemake always reads this profile, and it overrules the one given with --profile.
cores: all
resources:
  this_node: 1
keep-going: true # a lost job does not stop other machines
nolock: true # benchgrid has its own lock, which a kill does not leave behind
rerun-incomplete: true
rerun-triggers: mtime # fingerprints decide what is measured
force-use-threads: true # rules run in the driver, which holds the plan
scheduler: greedy
quiet: [host, reason]
