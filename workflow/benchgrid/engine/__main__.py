"""What the rules run: python -m benchgrid.engine STAGE FOLDER... LOG

`image`, `measure` and `confirm` take a folder of their own. Later stages take the workflow's and results/.
"""

import gc
import signal
import sys
import threading
from pathlib import Path

from benchgrid.base.errors import BenchgridError
from benchgrid.base.folders import BatchFolder
from benchgrid.base.locks import await_release
from benchgrid.engine.freshness import Freshness
from benchgrid.engine.places import Places
from benchgrid.engine.stages import ON_A_BATCH, ON_THE_RESULTS
from benchgrid.engine.voice import Voice
from benchgrid.submit.patience import Patience


def _on_a_batch(stage: str, voice: Voice, folder: BatchFolder) -> bool:
    """The batch stops on a signal, and once its driver has been interrupted or is gone."""
    stop = threading.Event()

    def outlive_the_driver() -> None:
        await_release(folder.lifeline)
        stop.set()

    threading.Thread(target=outlive_the_driver, daemon=True).start()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: stop.set())
    return ON_A_BATCH[stage](folder, Patience(voice.say, stop))


def _on_the_results(stage: str, voice: Voice, places: Places) -> bool:
    # The results hold no garbage worth searching them for, again and again.
    gc.set_threshold(50_000)
    succeeded = ON_THE_RESULTS[stage](places, voice)
    if succeeded:
        Freshness(places).note_made(stage)
    gc.freeze()
    return succeeded


def main(stage: str, *paths: str) -> bool:
    *folders, log = paths
    voice = Voice(Path(log))
    try:
        if stage in ON_A_BATCH:
            return _on_a_batch(stage, voice, BatchFolder(Path(folders[0])))
        return _on_the_results(stage, voice, Places(*map(Path, folders)))
    except (BenchgridError, OSError) as error:
        voice.say(f"Error: {error}")
    except KeyboardInterrupt:
        voice.note(["It was interrupted."])
    return False


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else 1)
