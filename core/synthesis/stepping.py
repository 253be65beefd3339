"""Plans when each foot lifts and lands, for a root that sets off, stops, or turns on the spot."""

from dataclasses import dataclass

import numpy as np

from ..math.filters import RATE, accumulate, smoothstep
from ..math.vectors import Array
from .gait_cycle import GaitCycle

_SETTING_OFF = 0.1  # of the cruising speed, at which the first foot lifts
_NEAR_THE_END = 0.05  # s of cruising; a step that would end nearer than this goes to its place in the stand
_SQUARE = 0.08  # m; either foot may lead off from a stand that is staggered by less
_SETTLING = 1.5  # m of stagger for each second that a last step comes later
_AMBLING_DUTY = 0.6  # of a stride on the ground, for a runner who is starting or stopping
_RUNNING_REACH = 0.35, 0.5  # m; bounds on how far the body may be ahead of a planted foot, or behind it
_SLOWEST_STRIDE = 1.7  # s
_QUICKEST_STRIDE = 0.8, 0.62  # s, walking and running
_LONGEST_STRIDE = 1.15, 1.03  # of the cycle's own, likewise
_EASY_TURN, _WIDEST_TURN = 0.65, 1.05  # rad that a foot turns in one step, at leisure and in haste
_TURNING_SWING, _TURNING_STEP = 0.36, 0.42  # s in the air; s from one foot's lifting to the other's


@dataclass(frozen=True, eq=False)
class Steps:
    """One foot's steps. Times are seconds."""

    lifts: Array
    lands: Array
    anchors: Array  # for each print, the first included, the time at which the root is over it


def stride_frames(cycle: GaitCycle, speed: float) -> int:
    """Return how long a stride takes at a speed. The further that is from the cycle's, the more usual the stride."""
    own = cycle.length / cycle.body.gait.usual_stride(cycle.speed, cycle.runs)
    likeness = 1 - 0.6 * smoothstep(np.abs(np.log(speed / cycle.speed)) / 0.4)
    seconds = cycle.body.gait.usual_stride(speed, cycle.runs) * own**likeness / speed
    # The cycle's feet roll only far enough for a stride about as long as its own.
    seconds = min(seconds, max(_LONGEST_STRIDE[cycle.runs] * cycle.length / speed, _QUICKEST_STRIDE[cycle.runs]))
    return round(min(seconds, max(_SLOWEST_STRIDE, cycle.poses.frames / RATE)) * RATE)


def striding(cycle: GaitCycle, speed: float, speeds: Array, phase: float, stagger: Array) -> tuple[list[Steps], Array]:
    """Return the steps for a root that goes at `speeds`, which peak at `speed`; and the stride's phase on each frame.

    The cadence is even, so steps are short wherever the root is slow. A root that begins at rest sets off with
    the first foot if `phase` is below a half, and else with the second. Any other begins at that phase.
    `stagger` is how far ahead each foot is when the body stands.
    """
    times, period = np.arange(len(speeds)) / RATE, stride_frames(cycle, speed) / RATE
    starts, stops = speeds[0] < 1e-3, speeds[-1] < 1e-3
    travelled = accumulate(speeds[1:] / RATE)
    # The first and last steps lie beyond the ends.
    clock = np.r_[-4 * period, times, times[-1] + 4 * period]
    distance = np.r_[-4 * period * speeds[0], travelled, travelled[-1] + 4 * period * speeds[-1]] + 1e-9 * clock
    # The foot travels about as far under a runner at any speed, so a shorter stride spends more time down.
    longer = (cycle.length / (speed * period)) ** 0.7 if cycle.runs else 1.0

    def duties(foot: int, centres: Array) -> Array:
        own = cycle.feet[foot].duty
        if not cycle.runs:
            return np.full(len(centres), own)
        running = smoothstep(np.interp(centres, times, speeds) / min(speed, cycle.body.gait.fastest_walk))
        return _AMBLING_DUTY + (np.clip(own * longer, 0.2, 0.42) - _AMBLING_DUTY) * running

    first_lift, stopped = times[speeds > _SETTING_OFF * min(speeds.max(), cycle.body.gait.fastest_walk)][[0, -1]]
    if starts:
        # A foot that stands well behind must go first, or the body would leave it there.
        leader = int(stagger.argmin()) if np.ptp(stagger) > _SQUARE else int(phase >= 0.5)
        phase = cycle.feet[leader].centre + duties(leader, np.zeros(1))[0] / 2 - first_lift / period
    feet = []
    for side, foot in enumerate(cycle.feet):
        centres = (np.arange(-2, times[-1] / period + 3) + (foot.centre - phase) % 1) * period
        half = duties(side, centres) * period / 2
        first = int((centres + half > first_lift - 1e-3).argmax()) if starts else 0
        # A foot that is to stand ahead waits until the body has come up.
        left = travelled[-1] - np.interp(centres, times, travelled) - _SETTLING * np.maximum(centres - stopped, 0)
        done = left + stagger[side] < min(_NEAR_THE_END * speed, travelled[-1] / 3)
        last = max(int(done.argmax()), first + 1) if stops else len(centres) - 1
        anchors = centres[first : last + 1].copy()
        anchors[[0, -1]] = np.where([starts, stops], times[[0, -1]], anchors[[0, -1]])
        lifts, lands = (centres + half)[first:last], (centres - half)[first + 1 : last + 1]
        if cycle.runs:
            # A runner who is gathering speed, or losing it, would leave a foot out of reach.
            places = np.interp(anchors, clock, distance) + stagger[side] * np.isin(anchors, times[[0, -1]])
            reach = np.clip(0.45 * foot.duty * cycle.length, *_RUNNING_REACH)
            lifts = np.minimum(lifts, np.interp(places[:-1] + reach, distance, clock))
            lands = np.maximum(lands, np.interp(places[1:] - reach, distance, clock))
        feet.append(Steps(lifts, lands, anchors))
    return feet, phase + times / period


def turning(headings: Array) -> list[Steps]:
    """Return the steps that take a body round on the spot, one way. The foot on that side leads."""
    times, turned = np.arange(len(headings)) / RATE, np.abs(headings - headings[0]) + 1e-9 * np.arange(len(headings))
    lasts = np.ptp(np.interp(turned[-1] * np.array([0.01, 0.99]), turned, times))
    most, fewest = np.ceil(turned[-1] / np.array([_EASY_TURN, _WIDEST_TURN]))
    pairs = int(np.clip(round(lasts / (2 * _TURNING_STEP)), fewest, most))
    middles = np.interp((np.arange(2 * pairs) + 0.5) / (2 * pairs) * turned[-1], turned, times)
    # Steps that would crowd each other spread out, earlier and later alike.
    spacing = min(_TURNING_STEP, (times[-1] - _TURNING_SWING) / (2 * pairs)) * np.arange(2 * pairs)
    slack = middles - spacing
    middles = spacing + (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    half = _TURNING_SWING / _TURNING_STEP * spacing[1] / 2
    anchors = np.interp(np.linspace(0, turned[-1], pairs + 1), turned, times)
    feet = [Steps(own - half, own + half, anchors) for own in (middles[::2], middles[1::2])]
    return feet if headings[-1] > headings[0] else feet[::-1]
