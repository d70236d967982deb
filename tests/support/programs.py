"""Small programs that print which version of them ran."""

PRINTS = '#include <stdio.h>\nint rate(void);\nint main() { printf("rate: %d\\n", rate()); }\n'
# A process is looked at while it runs, and the other tests may keep the job from its CPU for a moment.
LINGERS = "#include <unistd.h>\n" + PRINTS.replace("printf", "usleep(200000); printf")
LMOD = "/usr/share/lmod/lmod/init/bash"


def gives(rate):
    return f"int rate(void) {{ return {rate}; }}\n"


def prints(rate):
    return f"#!/bin/sh\necho rate: {rate}\n"
