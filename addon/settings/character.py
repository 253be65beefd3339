"""A character's settings, `armature.arcstride_character`."""

from math import pi
from typing import Any

import bpy
from bpy.props import CollectionProperty, PointerProperty

from .. import scene
from .clips import BoneMap, Channel, Choice, Clip, ClipSet
from .fields import changed, choice, frame, link, number, scene_changed, switch, text, whole


def _on_place_changed(waypoint: Any, _: object) -> None:
    """Drop the anchor, so that the new value refers to the path as it is now, even if the number is the same."""
    waypoint.anchor = ""
    changed(waypoint)


class Waypoint(bpy.types.PropertyGroup):
    place: number(
        "Place",
        "The share of the path's length at which it lies",
        0.5,
        0,
        1,
        subtype="FACTOR",
        precision=3,
        update=_on_place_changed,
    )
    anchor: text("Anchor", "Where it lay when it was last added or baked", options={"HIDDEN"})
    use_frame: switch("On Frame", "Be here on a given frame")
    frame: frame("Frame", "The frame on which to be here", 100)
    wait: number("Wait", "Stand here for this many seconds", 0, 0, 3600, subtype="TIME_ABSOLUTE", unit="TIME_ABSOLUTE")
    speed: number("New Speed", "The cruising speed from here on; zero keeps it", 0, 0, 1e5, unit="VELOCITY")
    use_tag: switch("Change Tag", "From here on, use only clips with a tag")
    tag: text("Tag", "The tag to ask for; leave it empty to go back to any clip")
    action: link("Play", "An action to play here", bpy.types.Action)
    mask: text("Only From", "Play it on this bone and those below it, and walk on; with none, stop and play it whole")


class Block(bpy.types.PropertyGroup):
    """A clip that is not to be used on a stretch of the path."""

    clip: whole("Clip", "The clip's key", 0, 0, 2**31 - 1)
    start: number("From", "The share of the path at which the block begins", 0, 0, 1, subtype="FACTOR")
    end: number("To", "The share of the path at which it ends", 1, 0, 1, subtype="FACTOR")
    start_anchor: text("Start Anchor", "Where it began when it was last baked", options={"HIDDEN"})
    end_anchor: text("End Anchor", "Where it ended when it was last baked", options={"HIDDEN"})


def _on_path_changed(character: Any, context: bpy.types.Context) -> None:
    character.suit_units(context.scene)
    scene_changed(character, context)


def _collection(kind: type, name: str, tip: str) -> Any:
    return CollectionProperty(type=kind, name=name, description=tip, override={"LIBRARY_OVERRIDABLE", "USE_INSERTION"})


def _active_index(name: str) -> Any:
    return whole(f"Active {name}", f"The {name.lower()} whose settings are shown", 0, 0, 1_000_000)


class Character(bpy.types.PropertyGroup):
    format: whole("Format", "The version of these settings; zero before the first clip", 0, 0, 1000, options={"HIDDEN"})
    last_key: whole("Last Key", "The key given to the newest clip", 0, 0, 2**31 - 1, options={"HIDDEN"})
    clips: _collection(Clip, "Clips", "The motions to match from")
    databases: _collection(ClipSet, "Databases", "Named groups of clips")
    chooser: _collection(Choice, "Chooser", "Which database to search where")
    schema: _collection(Channel, "Schema", "What is compared when matching; with no channels, the default")
    waypoints: _collection(Waypoint, "Waypoints", "What happens along the path")
    blocks: _collection(Block, "Blocks", "Clips that are kept off stretches of the path")
    bones: PointerProperty(
        type=BoneMap, name="Bones", description="Which bone is which part of the body", override={"LIBRARY_OVERRIDABLE"}
    )
    library: link(
        "Clips From",
        "Another character whose clips and databases this one uses, instead of its own",
        poll=lambda own, item: item.type == "ARMATURE" and item != own.id_data,
    )
    active_clips: _active_index("Clip")
    active_databases: _active_index("Database")
    active_chooser: _active_index("Row")
    active_schema: _active_index("Channel")
    active_waypoints: _active_index("Waypoint")
    active_blocks: _active_index("Block")

    path: link(
        "Path",
        "The curve to walk along, or an animated object to follow",
        poll=lambda own, item: item != own.id_data,
        update=_on_path_changed,
    )
    start_frame: frame("Start Frame", "The frame on which the walk begins")
    pace: choice(
        "Pace",
        "What sets the speed",
        [
            ("SPEED", "Speed", "A cruising speed"),
            ("ARRIVAL", "Arrival Frame", "Whatever speed ends the walk on a given frame"),
            ("RADIUS", "Along Path", "The speed times the radius of the curve's points (Alt S)"),
        ],
    )
    speed: number("Speed", "The cruising speed", 1.2, 0.001, 1e5, unit="VELOCITY")
    arrival_frame: frame("Arrival Frame", "The frame on which the walk ends", 200)
    starts_standing: switch("From Standing", "Begin at rest; otherwise enter in stride", True)
    stops_standing: switch("To Standing", "Stop at the end; otherwise leave in stride", True)
    loop: switch("Loop", "Bake one lap of a closed path that repeats without a seam")
    smoothing: number("Smoothing", "How long a wobble in the path is ironed out, in metres for an adult", 0.1, 0, 2)
    facing: choice(
        "Facing",
        "Which way the character faces",
        [
            ("PATH", "Path", "The way that it goes"),
            ("OBJECT", "Object", "Toward an object"),
            ("DIRECTION", "Direction", "One way throughout"),
        ],
    )
    facing_object: link("Object", "The object to face")
    facing_angle: number("Direction", "The angle from the world's X axis", 0, -2 * pi, 2 * pi, subtype="ANGLE")
    lean: number("Lean", "How far the body leans into turns, slopes and stairs; 1 is as physics asks", 1, 0, 2)
    use_ground: switch(
        "Walk on Meshes", "Put the feet on the visible meshes under the path; otherwise on the path's own height", True
    )
    ground: link(
        "Ground", "Stand only on this collection; on everything that keeps still if empty", bpy.types.Collection
    )

    entry: link("Enter From", "An action to blend in from; its frames before the start are kept", bpy.types.Action)
    exit: link("Exit Into", "An action to blend out into, which is moved to the end of the path", bpy.types.Action)

    method: choice(
        "Method",
        "How clips are chosen",
        [
            ("PLANNED", "Planned", "Search over the whole path"),
            ("REACTIVE", "Reactive", "Take the best pose at each moment, as a game does"),
        ],
    )
    responsiveness: number(
        "Responsiveness",
        "Low favours smooth joins between poses, high favours fitting the path",
        0.5,
        0,
        1,
        subtype="FACTOR",
    )
    blend_time: number(
        "Blend Time",
        "Seconds over which a transition is blended",
        0.25,
        0.03,
        1,
        subtype="TIME_ABSOLUTE",
        unit="TIME_ABSOLUTE",
    )
    search_interval: number(
        "Search Interval",
        "Seconds between chances of a transition",
        0.13,
        0.03,
        0.5,
        subtype="TIME_ABSOLUTE",
        unit="TIME_ABSOLUTE",
    )
    continuing: number("Continuing Bias", "How strongly a playing clip is kept", 1, 0, 100, soft_max=5)
    sample_rate: whole("Sample Rate", "Poses a second of each clip that a transition can land on", 30, 2, 30)
    seed: whole("Seed", "Another number gives another choice among good clips; zero gives the best", 0, 0, 1_000_000)
    warp: switch(
        "Warp to Path",
        "Bend the clips' travel exactly onto the path; turn off to see where they go by themselves",
        True,
    )

    travel: choice(
        "Travel On",
        "What carries the character along",
        [
            ("HIPS", "Hips", "The hips bone"),
            ("ROOT", "Root Bone", "The topmost bone above the hips"),
            ("OBJECT", "Object", "The armature object"),
        ],
    )
    use_strip: switch("NLA Strip", "Put the walk on its own NLA track, so that layers above it survive matching again")
    live: switch("Live Preview", "Show what Match Path would give as the path and the settings change", True)
    show_body: switch("Show on Rig", "Draw the spine, limbs and fingers that are found, with their roles")
    colour_by: choice(
        "Colour By",
        "What the colours along the path show",
        [
            ("CLIP", "Clip", "Which clip plays"),
            ("COST", "Cost", "How well the clips fit: green is well, red is badly"),
            ("NONE", "Nothing", "Hide the overlay"),
        ],
    )
    crowd_pace: number(
        "Pace Spread", "How much faster or slower a member of the crowd may be", 0.12, 0, 0.9, subtype="FACTOR"
    )
    crowd_delay: whole("Start Spread", "How many frames later a member of the crowd may start", 30, 0, 100_000)
    crowd_of: link("Crowd Of", "The character that this one is a copy of", options={"HIDDEN"})
    spline: whole("Spline", "Walk only this spline of the path, counting from one; zero joins them", 0, 0, 100_000)
    pace_factor: number("Pace Factor", "Multiplies the speed; Match Crowd sets it", 1, 0.05, 20)
    delay: whole("Delay", "Frames spent standing at the start, or walking up to it; Match Crowd sets it", 0, 0, 100_000)
    variety: whole(
        "Variety", "Above zero, a seed for a quick search among good clips; Match Crowd sets it", 0, 0, 1_000_000
    )
    plan: text("Plan", "The chosen clips and transitions, as JSON", options={"HIDDEN"})

    def suit_units(self, stage: bpy.types.Scene) -> None:
        """Convert the default speed, which is in m/s, to the scene's units, unless the artist has set it."""
        if scene.metres_per_unit(stage) != 1 and not self.is_property_set("speed"):
            self.speed /= scene.metres_per_unit(stage)

    @property
    def first_frame(self) -> int:
        """The frame of the walk's first key."""
        return self.start_frame if self.walks_in else self.start_frame + self.delay

    @property
    def walks_in(self) -> bool:
        """Whether it spends its delay walking up to its start, because it cannot wait there in mid-stride."""
        return bool(self.delay) and not (self.starts_standing or self.loop or self.entry)
