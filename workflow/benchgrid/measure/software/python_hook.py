"""Runs as `sitecustomize` in an observed program's Python, of any version, and lists what it imported."""

import atexit
import os
import sys


def _observe():  # type: ignore[no-untyped-def]
    here = os.path.dirname(__file__)
    seen = os.path.dirname(os.environ.get("LD_DEBUG_OUTPUT", ""))  # a rank may have a folder of its own
    if os.path.basename(seen) != "seen":
        seen = os.path.join(here, "..", "seen")
    before = set(sys.modules) - {"__main__"}

    def write(lines):  # type: ignore[no-untyped-def]
        lines = [os.path.dirname(os.__file__)] + lines  # noqa: RUF005
        try:
            with open(os.path.join(seen, "python." + str(os.getpid())), "ab") as file:
                file.write(b"\n".join(map(getattr(os, "fsencode", str), lines)) + b"\n")
        except OSError:
            pass

    def report():  # type: ignore[no-untyped-def]
        lines = []
        for name, module in list(sys.modules.items()):
            # Asking a lazy module for an attribute would import it.
            if name not in before and isinstance(module, type(sys)):
                path = object.__getattribute__(module, "__dict__").get("__file__")
                if isinstance(path, str):
                    lines.append(name + "\t" + os.path.abspath(path))
        write(lines)

    class Teller:
        """A forked worker ends without running `report`, so it tells of each import at once."""

        @staticmethod
        def find_spec(name, path=None, target=None):  # type: ignore[no-untyped-def]
            for finder in sys.meta_path:
                spec = (
                    finder is not Teller
                    and hasattr(finder, "find_spec")
                    and finder.find_spec(name, path, target)
                )
                if spec:
                    if spec.has_location:
                        write([name + "\t" + os.path.abspath(spec.origin)])
                    return spec
            return None

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=lambda: sys.meta_path.insert(0, Teller))
    atexit.register(report)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    ours = sys.modules.pop("sitecustomize")
    before.add("sitecustomize")
    try:
        __import__("sitecustomize")  # the installation's own, which this one has hidden
    except ImportError:
        sys.modules["sitecustomize"] = ours


if __name__ == "sitecustomize":
    _observe()
