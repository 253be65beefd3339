"""Reads the JSON of a glTF, VRM or VRMA file, for the two things that Blender's importer does not give.

Those are the humanoid bone map, and an armature for joints that no skin lists.
"""

import json
import struct
from collections import Counter
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from ..errors import Refusal
from ..rig.roles import SIDES

_HEADER = struct.Struct("<4sIII4s")  # the magic word, the version, the file's length, the JSON's length and its type
_LIMB_BONES = {
    "Shoulder": "collar",
    "UpperArm": "upper_arm",
    "LowerArm": "forearm",
    "Hand": "hand",
    "UpperLeg": "thigh",
    "LowerLeg": "shin",
    "Foot": "foot",
    "Toes": "toe",
}
_ROLES = {"hips": "hips", "head": "head"} | {
    side + bone: f"{role}_{side}" for side in SIDES for bone, role in _LIMB_BONES.items()
}
_MALFORMED = AttributeError, LookupError, TypeError, ValueError, struct.error


class Document:
    def __init__(self, data: bytes) -> None:
        self._binary: memoryview | None = None  # what follows the JSON, in a binary file
        try:
            if data.startswith(b"glTF"):
                end = _HEADER.size + _HEADER.unpack_from(data)[3]
                data, self._binary = data[_HEADER.size : end], memoryview(data)[end:]
            self._json: dict[str, Any] = json.loads(data)
            self._nodes: list[dict[str, Any]] = self._json.get("nodes", [])
            self._parents = {
                child: index for index, node in enumerate(self._nodes) for child in node.get("children", ())
            }
            channels = (channel for each in self._json.get("animations", ()) for channel in each["channels"])
            targets = (channel["target"] for channel in channels)
            self._animated = {each["node"] for each in targets if "node" in each and each["path"] != "weights"}
            self._skinned = {joint for skin in self._json.get("skins", ()) for joint in skin["joints"]}
        except _MALFORMED as error:
            raise Refusal("it is not a glTF file, or is damaged") from error

    @property
    def roles(self) -> dict[str, str]:
        """The joints' names by role, as far as the file has a humanoid map that can be read."""
        with suppress(*_MALFORMED):
            nodes = self._humanoid_nodes()
            return {_ROLES[bone]: str(self._nodes[node]["name"]) for bone, node in nodes.items() if bone in _ROLES}
        return {}

    def _humanoid_nodes(self) -> dict[str, int]:
        extensions = self._json["extensions"]
        for name in ("VRMC_vrm_animation", "VRMC_vrm"):
            if name in extensions:
                return {bone: entry["node"] for bone, entry in extensions[name]["humanoid"]["humanBones"].items()}
        # Version 0 lists them, and may mark those that a model lacks with -1.
        return {each["bone"]: each["node"] for each in extensions["VRM"]["humanoid"]["humanBones"] if each["node"] >= 0}

    @property
    def lacks_skin(self) -> bool:
        """Whether nodes are animated, and none of them is a skin's joint."""
        return bool(self._animated) and not self._animated & self._skinned

    def with_skin(self, folder: str) -> bytes:
        """Return the file with a skin on its animated joints, and without its meshes.

        Blender would make those joints empties, and overwrite their rest pose with a frame of the animation.
        `folder` is the file's own, from which it names other files.
        """
        dropped = ("mesh", "skin", "camera", "weights", "extensions")
        changed = {
            "nodes": [{key: value for key, value in node.items() if key not in dropped} for node in self._nodes],
            "skins": [{"joints": self._joints()}],
            "buffers": [_from_folder(buffer, folder) for buffer in self._json.get("buffers", ())],
            "extensionsRequired": [name for name in self._json.get("extensionsRequired", ()) if "VRM" not in name],
        }
        text = json.dumps(self._json | changed).encode()
        if self._binary is None:
            return text
        text += b" " * (-len(text) % 4)
        length = _HEADER.size + len(text) + len(self._binary)
        return _HEADER.pack(b"glTF", 2, length, len(text), b"JSON") + text + self._binary

    def _joints(self) -> list[int]:
        """Return the smallest branch that holds all the animated nodes of the most animated tree."""
        chains = [self._chain(node) for node in self._animated]
        ((root, _),) = Counter(chain[0] for chain in chains).most_common(1)
        levels = zip(*(chain for chain in chains if chain[0] == root), strict=False)
        top = [nodes[0] for nodes in levels if len(set(nodes)) == 1][-1]
        return [node for node in range(len(self._nodes)) if top in self._chain(node)]

    def _chain(self, node: int) -> list[int]:
        """Return the nodes from a root down to this one."""
        chain = [node]
        while chain[-1] in self._parents:
            chain.append(self._parents[chain[-1]])
            if len(chain) > len(self._nodes):
                raise Refusal("one of its joints hangs from itself")
        return chain[::-1]


def _from_folder(buffer: dict[str, Any], folder: str) -> dict[str, Any]:
    uri = str(buffer.get("uri", "data:"))
    return buffer if uri.startswith(("data:", "/")) else buffer | {"uri": f"{quote(folder)}/{uri}"}
