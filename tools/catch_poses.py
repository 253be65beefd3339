"""The key poses of a right-hand backhand and a running catch, at 30 frames a second. See `posing.py`."""

from posing import Pose

RELEASE_FRAME = 22
GRASP_FRAME = 18


def _trunk(hips: tuple, chest: tuple, head: tuple) -> Pose:
    return {"hips": hips, "chest": chest, "head": head}


def _arm(side: str, upper_arm: tuple, forearm: tuple, hand: tuple) -> Pose:
    return {f"upper_arm.{side}": upper_arm, f"forearm.{side}": forearm, f"hand.{side}": hand}


_DISC_IN_FRONT = _arm("R", (-35, -62), (22, 0), (30, 2, 85)) | _arm("L", (45, -66), (-8, -2), (-25, 2, 85))

# Played from the chest up while pulling up: the disc comes to both hands, and the eyes find the catcher.
READY: dict[int, Pose] = {
    0: _trunk((0, 0, 0), (0, 0, 0), (0, -4, 0))
    | _arm("R", (-100, -75), (8, -10), (10, -5, 20))
    | _arm("L", (100, -75), (-5, -10), (-10, -5, 20)),
    18: _trunk((0, 0, 0), (0, 2, -3), (0, 6, -4)) | _DISC_IN_FRONT,
    32: _trunk((0, 0, 0), (0, 4, -10), (0, -2, -32)),
    70: _trunk((0, 0, 0), (0, 4, 0), (0, -2, -20)),
}

# The left foot is the pivot, as in Ultimate: its ball never moves.
BACKHAND: dict[int, Pose] = {
    0: {"place": (0, 0, 0.95), "foot.L": (0.1, 0.11, 0, 6, 0), "foot.R": (0.1, -0.11, 0, -6, 0)}
    | _trunk((0, 4, 0), (0, 7, 4), (0, 0, -12))
    | _DISC_IN_FRONT,
    2: {"foot.R": (0.1, -0.11, 0, -6, 14)},
    # The right foot steps across, which turns that shoulder to the target.
    7: {"place": (0.1, 0.09, 0.94), "foot.L": (0.1, 0.11, 0, 30, 8), "foot.R": (0.42, 0, 0.09, 20, 15)}
    | _trunk((0, 6, 35), (0, 10, 55), (0, 0, 8))
    | _arm("R", (65, -42), (110, 5), (125, 3, 88))
    | _arm("L", (165, -60), (85, -50), (80, -50, 20)),
    12: {"place": (0.28, 0.13, 0.87), "foot.R": (0.74, 0.34, 0, 42, 0)},
    # Wound up: the arm across the chest, and the eyes still downfield.
    15: {"place": (0.33, 0.14, 0.84), "foot.L": (0.1, 0.11, 0, 72, 12)}
    | _trunk((0, 14, 78), (0, 22, 122), (0, 5, 42))
    | _arm("R", (152, -24), (176, 2), (200, 2, 92))
    | _arm("L", (255, -62), (175, -55), (170, -55, 10)),
    # The hips unwind first, then the chest, and the elbow leads the hand.
    19: {"place": (0.42, 0.17, 0.83)}
    | _trunk((0, 14, 56), (0, 22, 88), (0, 4, 22))
    | _arm("R", (88, -28), (156, -2), (186, -4, 95)),
    RELEASE_FRAME: _trunk((0, 14, 42), (0, 20, 56), (0, 2, 8)) | _arm("R", (42, -22), (80, -6), (92, -9, 91)),
    25: _arm("R", (-14, -12), (-2, 4), (-16, 8, 75)),
    # The follow-through opens the chest, and the back heel comes up.
    30: {"place": (0.52, 0.22, 0.85), "foot.L": (0.1, 0.11, 0, 42, 42)}
    | _trunk((0, 12, 22), (2, 14, -8), (0, -4, -4))
    | _arm("R", (-82, -4), (-68, 12), (-80, 16, 40))
    | _arm("L", (140, -52), (95, -48), (90, -48, 10)),
    39: {"place": (0.5, 0.22, 0.87), "foot.L": (0.1, 0.11, 0, 40, 40)}
    | _trunk((0, 9, 24), (0, 9, 0), (0, -7, -6))
    | _arm("R", (-88, -36), (-52, -14), (-52, -16, 35)),
    # Pushing back to stand where it began, and watching the disc go.
    46: {"place": (0.37, 0.17, 0.87), "foot.L": (0.1, 0.11, 0, 24, 4), "foot.R": (0.74, 0.34, 0, 42, 0)},
    52: {"place": (0.15, 0.1, 0.935), "foot.R": (0.42, 0.02, 0.07, 14, 8)},
    58: {"place": (0, 0.01, 0.965), "foot.L": (0.1, 0.11, 0, 6, 0), "foot.R": (0.1, -0.11, 0, -6, 0)}
    | _trunk((0, 1, 0), (0, 1, 0), (0, -3, -4))
    | _arm("R", (-110, -83), (-10, -72), (-10, -70, 5))
    | _arm("L", (110, -83), (10, -72), (10, -70, 5)),
}

# Played from the chest up, on top of the run. The disc comes from ahead and to the left.
CATCH: dict[int, Pose] = {
    0: _trunk((0, 0, 0), (0, 0, 4), (0, -12, 25))
    | _arm("R", (-130, -75), (5, -5), (5, 0, 10))
    | _arm("L", (130, -75), (-5, -5), (-5, 0, 10)),
    8: _trunk((0, 0, 0), (0, 8, 8), (0, -14, 30)) | _arm("R", (-25, -52), (12, 18), (18, 10, -30)),
    # At full stretch, palm up, with the other arm low for balance.
    GRASP_FRAME - 2: _trunk((0, 0, 0), (-4, 22, 20), (0, -10, 26))
    | _arm("R", (10, 0), (20, 16), (28, -3, -88))
    | _arm("L", (150, -46), (35, -30), (30, -24, 10)),
    GRASP_FRAME: _arm("R", (8, -1), (20, 16), (28, -4, -88)),
    # The arm gives with the disc, and the other hand claps down on it.
    GRASP_FRAME + 5: _trunk((0, 0, 0), (-2, 9, 8), (0, 0, 14))
    | _arm("R", (-20, -40), (18, 22), (28, 12, -88))
    | _arm("L", (55, -45), (-16, 36), (-28, 18, 80)),
    GRASP_FRAME + 12: _trunk((0, 0, 0), (0, 3, 0), (0, 16, 0))
    | _arm("R", (-45, -68), (24, 6), (36, 10, -88))
    | _arm("L", (25, -56), (-24, 14), (-36, 2, 88)),
    GRASP_FRAME + 30: _trunk((0, 0, 0), (0, -2, 0), (0, -4, 0)),
    # Pulled up, and looking back at the thrower.
    GRASP_FRAME + 62: _trunk((0, 0, 0), (0, 0, 10), (0, -2, 40)),
    GRASP_FRAME + 100: _trunk((0, 0, 0), (0, 0, 12), (0, -2, 44)),
}
