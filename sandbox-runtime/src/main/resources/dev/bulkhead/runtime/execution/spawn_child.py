"""Runs in a child of multiprocessing, and defines a name of the parent's calls when it is first asked for.

spawn_parent.py sets `recipes`, and `source`, which is this text.
"""

import marshal
import pickle
import sys
import traceback
from multiprocessing import spawn

main = vars(sys.modules["__main__"])
waiting = dict(recipes)


def take_with_needs(name):
    taken, wanted = {}, [name]
    while wanted:
        name = wanted.pop()
        if name in waiting:
            taken[name] = waiting.pop(name)
            wanted.extend(taken[name][3])
    return sorted(taken.items(), key=lambda item: item[1][0])


def load(name, data):
    main[name] = pickle.loads(data)


def succeeds(step, *arguments):
    try:
        step(*arguments)
    except Exception:
        return False
    return True


def define(name):
    if name not in waiting:
        raise AttributeError(f"module '__main__' has no attribute {name!r}")
    again = []
    for each, (_, data, code, _) in take_with_needs(name):
        if data and succeeds(load, each, data):
            continue
        ran = code and succeeds(exec, marshal.loads(code), main)
        if data:
            again.append((load, each, data))
        elif code and not ran:
            again.append((exec, marshal.loads(code), main))
    # These needed what came after them. A pool's worker that died of one would leave its caller waiting for ever.
    for step, *arguments in again:
        try:
            step(*arguments)
        except Exception:
            traceback.print_exc()
    return getattr(sys.modules["__main__"], name)


class Delivery:
    """For this child's own children."""

    def __reduce__(self):
        return exec, (source, {"recipes": recipes, "source": source})


main["__getattr__"] = define
prepare = spawn.get_preparation_data
spawn.get_preparation_data = lambda name: {**prepare(name), "calls": Delivery()}
