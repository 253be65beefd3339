"""Seeded trials of real characters on real clips, judged on the skinned mesh by the yardstick in ../shared."""

from dataclasses import dataclass, replace

import bpy
import checkout
import mutants
import numpy as np
import rigging
import skin
import zoo
from walking import waypoint

WITH_A_RUN = ("no_clips", "in_place", "game_pack", "mixamo", "cmu", "accad", "o3de")
CONTROL_RIGS = ("mmd_short_hair", "mmd_ponytail", "rigify")
_OTHER_SETS = ("styles/*.bvh", "actions/*.bvh", "odd/cmu_12_01_walk.bvh", "odd/walk-cycle.bvh")
# By their names, and by the descriptions that come with the sets.
_FORWARD_WALKS = (
    *("Walking", "Start Walking", "ThirdPersonWalk", "library Walk_", "walk_", "walk-cycle", "cmu_12_01_walk"),
    *("Walk1", "Walk2", "WalkTurns1", "WalkStopTurn", "WalkPivotTurn1"),
    *(f"Male1_B{number}_" for number in (1, 2, 3, *range(9, 17))),
    *(f"16_{number}" for number in (*range(11, 35), 47, 58)),
)


@dataclass(frozen=True)
class Case:
    seed: int
    waits: bool
    running: bool = False

    def walked(self, rig, who):
        """Match a random path at a random speed, and return the yardstick's figures."""
        chance, character = np.random.default_rng([self.seed, self.running]), rig.arcstride_character
        path = zoo.wander(self.seed, 25, 0.2) if self.running else zoo.wander(self.seed)
        speed = chance.uniform(2.5, 3.8) if self.running else chance.uniform(0.7, 1.6)
        character.waypoints.clear()
        character.plan = ""
        if self.waits:
            waypoint(rig, place=chance.uniform(0.3, 0.7), wait=chance.uniform(1, 3))
        return zoo.walk(rig, who.limbs, path, speed)

    def shortfalls(self, figures, own=None):
        """Where the character's `own` figures are over a limit, they are the limit."""
        excused = tuple(name for name, limit in (own or {}).items() if figures[name] <= limit)
        return skin.shortfalls(figures, running=self.running, excused=excused)


@dataclass(frozen=True)
class StairCase:
    """A seeded staircase of 12 to 20 cm by 25 to 36 cm."""

    seed: int
    climb: int  # 1 up, or -1 down
    running: bool = False

    @property
    def stairs(self):
        chance = np.random.default_rng([self.seed, self.climb + 1])
        rise, run = chance.uniform((0.12, 0.25), (0.2, 0.36))
        return zoo.Stairs(self.climb * rise, run, int(chance.integers(6, 14)))

    def walked(self, rig, who):
        character = rig.arcstride_character
        character.waypoints.clear()
        character.plan = ""
        bpy.data.batch_remove([item for item in bpy.data.objects if item.name == "Stairs"])
        figures = zoo.walk(rig, who.limbs, self.stairs.path, 3.0 if self.running else 1.2, self.stairs)
        if figures["missteps"]:
            figures["missteps"] = self.stairs.missteps(_with_own_soles(skin.sample(rig, who.limbs)))
        return figures

    def shortfalls(self, figures):
        missteps = [f"{figures['missteps']} missteps"] * bool(figures["missteps"] and not self.running)
        return skin.shortfalls(figures, running=self.running, excused=skin.EXCUSED_ON_STAIRS) + missteps


def _with_own_soles(samples):
    """Shoes that overlap at rest have vertices in each other's samples, and every tread would count twice."""
    soles = []
    for foot, sole in enumerate(samples.soles):
        drifts = np.linalg.norm(sole[:, :, None] - samples.feet[:, None], axis=3).std(axis=0)
        soles.append(sole[:, drifts.argmin(axis=1) == foot])
    return replace(samples, soles=soles)


def own_walk_figures(who):
    """Return the yardstick's figures for the first walk, or else run, in a character's own file, untouched."""
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = 30
    if who.file.suffix == ".glb":
        bpy.ops.import_scene.gltf(filepath=str(who.file), loglevel=50)
    cycles = [action for action in bpy.data.actions if np.ptp(action.frame_range) > 10]
    walk = next((each for word in ("walk", "run") for each in cycles if word in each.name.casefold()), None)
    if not walk:
        return None
    rig = next(item for item in bpy.data.objects if item.type == "ARMATURE" and who.limbs.feet[0] in item.data.bones)
    for item in bpy.data.objects:
        item.animation_data_clear()
    data = rig.animation_data_create()
    data.action = walk
    if hasattr(walk, "slots"):
        data.action_slot = max(walk.slots, key=lambda slot: slot.name_display == rig.name)
    figures = skin.measure(skin.sample(rig, who.limbs), zoo.wander(0))
    # The others mean nothing for a cycle that plays in place.
    return {name: figures[name] for name in ("sink_cm", "hover_cm", "lunge_cm", "crouch", "jolt_m_s2", "tear_cm")}


def cast(who, files):
    rig = zoo.load(who)
    zoo.give_clips(rig, files)
    return rig


def with_controls(name, seed):
    """Return one of `CONTROL_RIGS` in an empty file: Rigify with noise for names, or a person with leg IK added."""
    if name != "rigify":
        who = mutants.unchanged(name)
        for shin, foot in zip(who.pair("shin"), who.pair("foot"), strict=True):
            target = rigging.control(who.rig, f"{foot} IK", who.rig.data.bones[foot].head_local)
            bpy.ops.object.mode_set(mode="EDIT")
            who.rig.data.edit_bones[shin].tail = who.rig.data.edit_bones[foot].head
            bpy.ops.object.mode_set(mode="OBJECT")
            rigging.constrain(who.rig, shin, "IK", target, chain_count=2)
        return who
    checkout.empty_file()
    checkout.enable_addon()
    bpy.context.scene.render.fps = 30
    who = mutants.Mutant(name, rigging.add_skin(rigging.generated()), mutants.known_bones("sophia"))
    mutants.rename(who, np.random.default_rng(seed))
    return who


def with_every_set(who, leaving_out=()):
    rig = zoo.load(who)
    libraries = [files for name, files in zoo.LIBRARIES.items() if not name.startswith(("walk_", *leaving_out))]
    for files in (*libraries, *(sorted(zoo.MOCAP.glob(pattern)) for pattern in _OTHER_SETS)):
        zoo.give_clips(rig, files)
    return rig


def use_subset(rig, seed):
    """Turn off all but a forward walk and up to four clips of any kind. Return their names."""
    chance, clips = np.random.default_rng(seed), list(rig.arcstride_character.clips)
    walks = [
        index
        for index, clip in enumerate(clips)
        if clip.action.name.startswith(_FORWARD_WALKS) and not clip.action.name.startswith("Walking ")
    ]
    chosen = {chance.choice(walks), *chance.choice(len(clips), chance.integers(5))}
    for index, clip in enumerate(clips):
        clip.enabled = index in chosen
    return [clips[index].action.name for index in chosen]
