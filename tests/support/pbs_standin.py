"""qsub, qstat, qdel and pbsnodes of a small PBS that really runs its jobs: pbs_standin.py FOLDER COMMAND ...

Files in FOLDER set its mood: `history`, `down`, `held`, `limited`, `torque`, and `mute`, which loses qsub's
next answer (with `slow`, only after the job has ended).
It answers as OpenPBS 23.06 does, or as Torque's documentation says.
"""

import contextlib
import getopt
import json
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

FOLDER, COMMAND, *ARGUMENTS = Path(sys.argv[1]), *sys.argv[2:]
NODES = {"n1": {"ncpus": 2, "ngpus": 1}, "n2": {"ncpus": 256, "ngpus": 0}}
ILLEGAL = "qsub: Illegal attribute or resource value"


def mood(name):
    return (FOLDER / name).exists()


def fail(status, message):
    print(message, file=sys.stderr)
    sys.exit(status)


def load(job):
    path = FOLDER / f"{job.partition('.')[0]}.job"
    return json.loads(path.read_text()) if path.exists() else None


def save(job):
    (scratch := FOLDER / f"{os.getpid()}.tmp").write_text(json.dumps(job))
    scratch.replace(FOLDER / f"{job['id'].partition('.')[0]}.job")


def chunk_of(resources):
    if "nodes" in resources:
        if "gpus" in resources["nodes"] and not mood("torque"):
            fail(241, "qsub: node(s) specification error")
        first, *rest = resources["nodes"].split(":")
        values = dict(item.split("=") for item in rest if "=" in item)
        return {
            "ncpus": values.get("ppn", 1),
            "ngpus": values.get("gpus", 0),
            "host": first * (first in NODES),
        }
    if "select" in resources and mood("torque"):
        fail(168, "qsub: submit error (Unknown resource type  Resource_List.select)")
    if "place" in resources and "select" not in resources:
        fail(7, 'qsub: Cannot have "place" without "select"')
    chunk = dict(item.split("=") for item in resources.get("select", "1").split(":")[1:])
    if not re.fullmatch(r"\d+([kmgt]b?)?", chunk.get("mem", "0").lower()):
        fail(166, f"{ILLEGAL} select.mem")
    return chunk


def qsub():
    pairs, script = getopt.getopt(ARGUMENTS, "hVnN:q:A:W:l:j:o:m:M:")
    options = dict(pairs)
    resources = dict(item.split("=", 1) for key, text in pairs if key == "-l" for item in text.split(","))
    queue = options.get("-q", "").partition("@")[0] or "workq"
    if queue not in ("workq", "dljun", "short"):
        fail(170, "qsub: Unknown queue")
    if options.get("-W", "group_list=deeplearning") != "group_list=deeplearning":
        fail(197, "qsub: Bad GID for job execution")
    if not re.fullmatch(r"(\d+:){0,2}\d+", walltime := resources.get("walltime", "0")):
        fail(166, f"{ILLEGAL} Resource_List.walltime")
    seconds = sum(int(part) * 60**power for power, part in enumerate(reversed(walltime.split(":"))))
    if queue == "short" and seconds > 86400:
        fail(188, "qsub: Job violates queue and/or server resource limits")
    if mood("limited") and any(load(path.stem)["state"] in "QR" for path in FOLDER.glob("*.job")):
        fail(38, "qsub: would exceed queue generic's per-user limit")
    chunk = chunk_of(resources)
    fitting = [
        name
        for name, node in NODES.items()
        if all(int(chunk.get(key, 0)) <= node[key] for key in node) and chunk.get("host") in (None, "", name)
    ]
    for number in range(10**6):
        with contextlib.suppress(FileExistsError), open(FOLDER / f"{number}.sh", "x") as file:
            file.write(Path(script[0]).read_text() if script else sys.stdin.read())
            break
    job = {"id": f"{number}.n060", "name": options.get("-N", "STDIN"), "state": "Q", "arguments": ARGUMENTS}
    job |= {"walltime": walltime, "seconds": seconds, "fitting": fitting, "ncpus": chunk.get("ncpus", 1)}
    save(job | {"exported": "-V" in options})
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.Popen(
        [sys.executable, "-S", __file__, FOLDER, "mom", job["id"]], start_new_session=True, **quiet
    )
    if mood("mute"):
        while mood("slow") and load(job["id"])["state"] != "F":
            time.sleep(0.05)
        (FOLDER / "mute").unlink()
        fail(162, "qsub: End of File")
    print(job["id"])


def mom():
    job = load(ARGUMENTS[0])
    number = job["id"].partition(".")[0]
    while not mood(f"{number}.deleted") and (mood("held") or not job["fitting"]):
        time.sleep(0.05)
    if not mood(f"{number}.deleted"):
        env = dict(os.environ) if job["exported"] else {}
        env |= {"PATH": "/bin:/usr/bin", "PBS_O_PATH": os.environ["PATH"], "PBS_JOBID": job["id"]}
        env |= dict.fromkeys(("NCPUS", "OMP_NUM_THREADS"), str(job["ncpus"]))
        script = ["/bin/sh", FOLDER / f"{number}.sh"]
        process = subprocess.Popen(script, cwd=FOLDER, env=env, umask=0o077, start_new_session=True)
        save(job | {"state": "R", "pid": process.pid})
        end = time.monotonic() + (job["seconds"] or 10**6)
        while process.poll() is None and not mood(f"{number}.deleted") and time.monotonic() < end:
            time.sleep(0.05)
        if process.poll() is None:
            job["exit"] = 271 if mood(f"{number}.deleted") else -29
            os.killpg(process.pid, signal.SIGTERM)
        job.setdefault("exit", 256 - status if (status := process.wait()) < 0 else status)
    save(job | {"state": "C" if mood("torque") else "F"})


def show(job):
    attributes = {"Job_Name": job["name"], "job_state": job["state"]}
    if job["seconds"]:
        attributes["Resource_List.walltime"] = job["walltime"]
    if not job["fitting"]:
        attributes["comment"] = "Can Never Run: Insufficient amount of resource: ngpus (R: 4 A: 1 T: 1)"
    if "exit" in job:
        attributes["exit_status" if mood("torque") else "Exit_status"] = job["exit"]
    print(
        f"Job Id: {job['id']}", *(f"    {name} = {value}" for name, value in attributes.items()), "", sep="\n"
    )


def qstat():
    names = [word for word in ARGUMENTS if not word.startswith(("-", "@"))]
    if mood("torque") and {"-x", "-w"} & set(ARGUMENTS):
        fail(2, "usage: qstat [-f [-1]] [-W site_specific] [-x] [ job_identifier... | destination... ]")
    if "-x" in ARGUMENTS and not mood("history"):
        fail(0, f"qstat: PBS is not configured to maintain job history {names[0]}")
    for name in names or [path.stem for path in FOLDER.glob("*.job")]:
        if not name[0].isdigit():
            fail(170, f"qstat: Unknown queue destination {name}")
        job = load(name)
        if job and (job["state"] != "F" or "-x" in ARGUMENTS):
            show(job)
        elif names and job and mood("history"):
            fail(35, f"qstat: {name} Job has finished, use -x or -H to obtain historical job information")
        elif names:
            fail(153, f"qstat: Unknown Job Id {name}")


def qdel():
    job = load(name := ARGUMENTS[0])
    if job and job["state"] == "F" and mood("history"):
        fail(35, f"qdel: Job has finished {name}")
    if not job or job["state"] == "F":
        fail(153, f"qdel: Unknown Job Id {name}")
    (FOLDER / f"{name.partition('.')[0]}.deleted").touch()


def pbsnodes():
    cpus = "np" if mood("torque") else "resources_available.ncpus"
    for name, node in NODES.items():
        print(f"{name}\n     state = free\n     {cpus} = {node['ncpus']}\n")


if ARGUMENTS == ["--version"]:
    print("Version: 6.1.3" if mood("torque") else "pbs_version = 23.06.06")
elif mood("down") and COMMAND != "mom":
    status = {"qstat": 255, "pbsnodes": 1}.get(COMMAND, 162)
    fail(status, f"Connection refused\n{COMMAND}: cannot connect to server n060 (errno=15010)")
else:
    globals()[COMMAND]()
