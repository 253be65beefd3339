"""Plans when each foot lifts and lands, for a root that sets off, stops, or turns on the spot."""

from dataclasses import dataclass

import numpy as np

from ..math.filters import RATE, accumulate, smoothstep
from ..math.vectors import Array
from ..rig.body import LEFT, RIGHT, BodyPlan
from .gait_cycle import FootCycle, GaitCycle

# The stride at another speed than the cycle's. A pair of values is for walking, then for running.
_MOST_USUAL, _FAR_SPEED = 0.6, 0.4  # it becomes so much like the usual stride, at this logarithm of the speeds' ratio
_LONGEST_STRIDE = 1.15, 1.03  # of the cycle's own; its feet roll only far enough for about that
_QUICKEST_STRIDE = 0.8, 0.62  # s
_SLOWEST_STRIDE = 1.7  # s

# Starting and stopping:
_AT_REST = 1e-3  # m/s
_SAME_TIME = 1e-3  # s; far under a frame
_SETTING_OFF = 0.1  # of the cruising speed, at which the first foot lifts
_SQUARE = 0.08  # m; either foot may lead off from a stand that is staggered by less
_NEAR_THE_END = 0.05  # s of cruising; a step that would end nearer than this goes to its place in the stand
_NEAR_THE_END_SHARE = 1 / 3  # of the whole distance, at most
_SETTLING = 1.5  # m of stagger for each second that a last step comes later
_EXTRA_STRIDES = 4  # by which the root's motion is carried on beyond both ends

# Running:
_AMBLING_DUTY = 0.6  # of a stride on the ground, for a runner who is starting or stopping
_RUNNING_DUTY = 0.2, 0.42
_DUTY_EXPONENT = 0.7  # a stance is about as long at any speed, so it is more of a shorter stride
_REACH_SHARE = 0.45  # of a stance's length, by which the body may be ahead of a planted foot or behind it
_RUNNING_REACH = 0.35, 0.5  # m; bounds on that

# Turning on the spot:
_EASY_TURN, _WIDEST_TURN = 0.65, 1.05  # rad that a foot turns in one step, at leisure and in haste
_TURNING_SWING, _TURNING_STEP = 0.36, 0.42  # s in the air; s from one foot's lift-off to the next one's
_TURN_ENDS = np.array([0.01, 0.99])  # the shares of a turn between which it is timed


@dataclass(frozen=True, eq=False)
class Steps:
    """One foot's steps. Times are seconds."""

    lifts: Array
    lands: Array
    print_times: Array  # for each footprint, the first included, the time at which the root is over it


def stride_frames(cycle: GaitCycle, speed: float) -> int:
    """Return how long a stride takes at a speed. The further that is from the cycle's, the more usual the stride."""
    profile = cycle.body.gait
    relative_length = cycle.length / profile.usual_stride(cycle.speed, cycle.runs)
    likeness = 1 - _MOST_USUAL * smoothstep(np.abs(np.log(speed / cycle.speed)) / _FAR_SPEED)
    seconds = profile.usual_stride(speed, cycle.runs) * relative_length**likeness / speed
    longest = max(_LONGEST_STRIDE[cycle.runs] * cycle.length / speed, _QUICKEST_STRIDE[cycle.runs])
    slowest = max(_SLOWEST_STRIDE, cycle.poses.frames / RATE)
    return round(min(seconds, longest, slowest) * RATE)


def striding(cycle: GaitCycle, speed: float, speeds: Array, phase: float, stagger: Array) -> tuple[list[Steps], Array]:
    """Return each foot's steps for a root that moves at `speeds`, up to `speed`; and the stride's phase on each frame.

    The cadence is even, so steps are short wherever the root is slow. A root that begins at rest sets off with the
    first foot if `phase` is below a half, and else with the second. Any other begins at that phase.
    `stagger` is how far ahead each foot is when the body stands.
    """
    planner = _StridePlanner(cycle, speed, speeds)
    if planner.starts:
        # A foot that stands well behind must go first, or the body would leave it there.
        leader = cycle.feet[int(stagger.argmin()) if np.ptp(stagger) > _SQUARE else int(phase >= 0.5)]
        phase = leader.centre + planner.duties(leader, np.zeros(1))[0] / 2 - planner.first_lift / planner.period
    steps = [planner.steps(foot, phase, ahead) for foot, ahead in zip(cycle.feet, stagger, strict=True)]
    return steps, phase + planner.times / planner.period


class _StridePlanner:
    def __init__(self, cycle: GaitCycle, speed: float, speeds: Array) -> None:
        self.cycle, self.speed, self.speeds = cycle, speed, speeds
        self.times = np.arange(len(speeds)) / RATE
        self.distance = accumulate(speeds[1:] / RATE)
        self.period = stride_frames(cycle, speed) / RATE
        self.starts, self.stops = speeds[0] < _AT_REST, speeds[-1] < _AT_REST
        under_way = speeds > _SETTING_OFF * min(speeds.max(), cycle.body.gait.fastest_walk)
        self.first_lift, self.stopped = self.times[under_way][[0, -1]]

    def duties(self, foot: FootCycle, centres: Array) -> Array:
        """Return the share of a stride that a foot stands for, in stances that are centred on these times."""
        cycle = self.cycle
        if not cycle.runs:
            return np.full(len(centres), foot.duty)
        at_speed = np.clip(foot.duty * (cycle.length / (self.speed * self.period)) ** _DUTY_EXPONENT, *_RUNNING_DUTY)
        running = smoothstep(
            np.interp(centres, self.times, self.speeds) / min(self.speed, cycle.body.gait.fastest_walk)
        )
        return _AMBLING_DUTY + (at_speed - _AMBLING_DUTY) * running

    def steps(self, foot: FootCycle, phase: float, stagger: float) -> Steps:
        times, total = self.times, self.distance[-1]
        # The middles of its stances, from two strides before the start to three after the end.
        centres = (np.arange(-2, times[-1] / self.period + 3) + (foot.centre - phase) % 1) * self.period
        half_stance = self.duties(foot, centres) * self.period / 2
        first, last = 0, len(centres) - 1
        if self.starts:
            first = int((centres + half_stance > self.first_lift - _SAME_TIME).argmax())
        if self.stops:
            # A foot that is to stand ahead waits until the body has come up.
            to_go = total - np.interp(centres, times, self.distance) - _SETTLING * np.maximum(centres - self.stopped, 0)
            has_arrived = to_go + stagger < min(_NEAR_THE_END * self.speed, _NEAR_THE_END_SHARE * total)
            last = max(int(has_arrived.argmax()), first + 1)
        print_times = centres[first : last + 1].copy()
        print_times[[0, -1]] = np.where([self.starts, self.stops], times[[0, -1]], print_times[[0, -1]])
        steps = Steps((centres + half_stance)[first:last], (centres - half_stance)[first + 1 : last + 1], print_times)
        return self._within_reach(steps, foot, stagger) if self.cycle.runs else steps

    def _within_reach(self, steps: Steps, foot: FootCycle, stagger: float) -> Steps:
        """Shorten the stances in which a runner who gathers or loses speed would leave the foot out of reach."""
        extra = _EXTRA_STRIDES * self.period
        times = np.r_[-extra, self.times, self.times[-1] + extra]
        distance = np.r_[-extra * self.speeds[0], self.distance, self.distance[-1] + extra * self.speeds[-1]]
        distance += 1e-9 * times  # so that it can be inverted
        is_standing = np.isin(steps.print_times, self.times[[0, -1]])
        prints = np.interp(steps.print_times, times, distance) + stagger * is_standing
        reach = np.clip(_REACH_SHARE * foot.duty * self.cycle.length, *_RUNNING_REACH)
        lifts = np.minimum(steps.lifts, np.interp(prints[:-1] + reach, distance, times))
        lands = np.maximum(steps.lands, np.interp(prints[1:] - reach, distance, times))
        return Steps(lifts, lands, steps.print_times)


def turning(body: BodyPlan, headings: Array) -> list[Steps]:
    """Return each foot's steps, to take a body round on the spot.

    The feet step in two groups by turns: the first pair's foot on the inside leads, with its diagonal partners.
    """
    times = np.arange(len(headings)) / RATE
    angles = np.abs(headings - headings[0]) + 1e-9 * np.arange(len(headings))
    duration = np.ptp(np.interp(angles[-1] * _TURN_ENDS, angles, times))
    most, fewest = np.ceil(angles[-1] / np.array([_EASY_TURN, _WIDEST_TURN]))
    rounds = int(np.clip(round(duration / (2 * _TURNING_STEP)), fewest, most))
    middles = np.interp((np.arange(2 * rounds) + 0.5) / (2 * rounds) * angles[-1], angles, times)

    # Steps that would crowd each other spread out, earlier and later alike.
    interval = min(_TURNING_STEP, (times[-1] - _TURNING_SWING) / (2 * rounds))
    even = interval * np.arange(2 * rounds)
    slack = middles - even
    middles = even + (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2

    half_swing = _TURNING_SWING / _TURNING_STEP * interval / 2
    print_times = np.interp(np.linspace(0, angles[-1], rounds + 1), angles, times)
    leading, following = (
        Steps(own - half_swing, own + half_swing, print_times) for own in (middles[::2], middles[1::2])
    )
    inside = LEFT if headings[-1] > headings[0] else RIGHT
    pair_of = {index: number for number, pair in enumerate(body.leg_pairs) for index in pair}
    return [
        leading if leg.side * (-1) ** pair_of[index] == inside else following for index, leg in enumerate(body.legs)
    ]
