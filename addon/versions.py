"""Everything that differs between Blender 4.2 and 5.x."""

from collections.abc import Callable
from typing import Any, cast

import bpy

_HAS_SLOTS = bpy.app.version >= (4, 4, 0)  # an action has a channelbag of F-curves for each of its slots
HAS_OWN_FBX_IMPORTER = bpy.app.version >= (4, 5, 0)
FBX_IMPORTER_DROPS_OBJECT_KEYS = bpy.app.version < (5, 2, 0)  # its own one, of a null that becomes the armature
SAMPLES_NURBS_PER_KNOT_SPAN = bpy.app.version >= (5, 0, 0)  # and not per control point


def action_curves(action: bpy.types.Action, owner: bpy.types.ID | None = None) -> Any:
    """Return the F-curve collection with which an action animates its owner, or would if it were assigned."""
    if not _HAS_SLOTS:
        return action.fcurves
    animation = getattr(owner, "animation_data", None)
    if animation and animation.action == action:
        return played_curves(animation)
    bags = _channelbags(action)
    if len(bags) < 2 or not owner:
        return max((bag.fcurves for bag in bags), key=len, default=())
    strips = [strip for track in animation.nla_tracks for strip in track.strips] if animation else []
    strip_slots = [strip.action_slot for strip in strips if strip.action == action]

    def preference(bag: Any) -> tuple[bool, bool, bool, int]:
        return bag.slot in strip_slots, bag.slot.name_display == owner.name, not bag.slot.users(), len(bag.fcurves)

    return max(bags, key=preference).fcurves


def slot_for(action: bpy.types.Action, owner: bpy.types.ID) -> Any:
    """Return the slot that holds `action_curves`, or None before Blender 4.4."""
    curves = action_curves(action, owner)
    return next((bag.slot for bag in _channelbags(action) if bag.fcurves == curves), None) if _HAS_SLOTS else None


def _channelbags(action: bpy.types.Action) -> list[Any]:
    """Return an action's channelbags, each looked up by its slot.

    The items of `strip.channelbags` are the same data, but `foreach_get` on their keys is five times slower. Blender
    copies the chain of properties that led to a key for every key, and a function's result starts a new chain.
    """
    strips: list[Any] = [strip for layer in action.layers for strip in layer.strips]
    return [strip.channelbag(bag.slot) for strip in strips for bag in strip.channelbags if bag.slot]


def played_curves(player: Any) -> Any:
    """Return the F-curves that an NLA strip, or an owner's animation data, plays."""
    if not _HAS_SLOTS:
        return player.action.fcurves
    return next((bag.fcurves for bag in _channelbags(player.action) if bag.slot == player.action_slot), ())


def slot_count(action: bpy.types.Action) -> int:
    return max(len(action.slots), 1) if _HAS_SLOTS else 1


def slot_names(action: bpy.types.Action) -> list[str]:
    return [slot.name_display for slot in action.slots] if _HAS_SLOTS else []


def slot_of(player: Any) -> Any:
    return player.action_slot if _HAS_SLOTS else None


def set_slot(player: Any, slot: Any = None) -> None:
    """Set the slot that an NLA strip or animation data plays. By default keep its own, or take the first that suits."""
    if not (_HAS_SLOTS and player.action):
        return
    if slot:
        player.action_slot = slot
    elif player.action_slot is None and player.action_suitable_slots:
        player.action_slot = player.action_suitable_slots[0]


def writable_curves(action: bpy.types.Action, owner: Any = None) -> Any:
    """Return the F-curve collection to add to: the owner's part of its action, or a new action's first."""
    if not _HAS_SLOTS:
        # The glTF exporter skips actions without an ID type.
        cast(Any, action).id_root = owner.id_type if owner else "OBJECT"
        return action.fcurves
    animation = owner.animation_data if owner else None
    slot = animation.action_slot if animation else None
    if slot is None:
        slot = action.slots.new(owner.id_type if owner else "OBJECT", owner.name if owner else "Character")
        if animation:
            animation.action_slot = slot
    layer = action.layers[0] if action.layers else action.layers.new("Layer")
    strip: Any = layer.strips[0] if layer.strips else layer.strips.new(type="KEYFRAME")
    return strip.channelbag(slot, ensure=True).fcurves


def new_curve(curves: Any, path: str, index: int, group: str) -> bpy.types.FCurve:
    if not _HAS_SLOTS:
        return curves.new(path, index=index, action_group=group)
    curve = curves.new(path, index=index)
    if group:
        bag = next(bag for bag in _channelbags(curve.id_data) if bag.fcurves == curves)
        curve.group = bag.groups.get(group) or bag.groups.new(group)
    return curve


def assign_action(owner: Any, action: bpy.types.Action | None, slot: Any = None) -> None:
    animation = owner.animation_data or owner.animation_data_create()
    animation.action = action
    set_slot(animation, slot)


def slot_number(owner: Any) -> int:
    """Return a number that identifies the owner's slot within its action."""
    return owner.animation_data.action_slot_handle if _HAS_SLOTS else 0


def is_shared(action: bpy.types.Action, owner: Any) -> bool:
    """Return whether the curves that animate the owner animate anything else too."""
    slot = owner.animation_data.action_slot if _HAS_SLOTS else None
    return len(slot.users()) > 1 if slot else action.users - action.use_fake_user > 1


def filter_gltf_actions(gathered: Any, keeps: Callable[[bpy.types.Action], bool]) -> None:
    """Drop actions from what the glTF exporter passes to its `gather_actions_hook`."""
    if hasattr(gathered, "blender_actions"):  # before Blender 4.4
        gathered.blender_actions = list(filter(keeps, gathered.blender_actions))
    else:
        for key, uses in list(gathered.actions.items()):
            if not keeps((uses[0] if isinstance(uses, list) else uses).action):
                del gathered.actions[key]
