"""What a throw meets: any kind of object, anywhere, still or moving."""

import bpy
import numpy as np
import pytest
from rooms import worst_entry
from stage import G, animate, box, curve, flight, launcher, line, link, mesh, places, plane, refused, select, terrain


def drop(place=(0, 0, 3), **settings):
    return launcher(place, **{"velocity": (0, 0, 0), "air_drag": False, "max_bounces": 0, "duration": 3} | settings)


def landing(made=None):
    return flight(made).states[-1].position[2] - 0.1


@pytest.mark.numerics
@pytest.mark.parametrize("seed", range(6))
def test_no_shot_in_a_closed_room_enters_a_wall(seed):
    assert worst_entry(seed, 25) < 1e-3


def test_a_curve_is_met_as_it_was_last_edited_once_it_is_no_longer_a_path():
    plane()
    pipe, walker = curve([(-2, 0, 0.5), (2, 0, 0.5)]), link("Walker", bpy.data.armatures.new("Walker"))
    pipe.data.bevel_depth, walker.arcstride_character.path = 0.2, pipe
    made = drop()
    for height, path, lands in ((0.5, pipe, 0), (1, pipe, 0), (1, None, 1.2), (1.5, None, 1.7)):
        if walker.arcstride_character.path != path:
            walker.arcstride_character.path = path
        for point in pipe.data.splines[0].points:
            point.co.z = height
        assert landing(made) == pytest.approx(lands, abs=2e-3)


def test_it_ignores_itself_other_projectiles_lines_paths_children_and_hidden_things():
    plane()
    other = drop((0, 0, 2), thickness=0.5, velocity=(0.01, 0, 0))
    flight(other)
    box("Child", 0.3, parent=other.arcstride_throw.projectile)
    box("Hidden", 0.3, location=(0, 0, 0.6)).hide_set(True)
    bpy.ops.curve.primitive_bezier_curve_add(location=(0, 0, 0.5))
    bpy.context.object.data.bevel_depth = 0.4
    link("Walker", bpy.data.armatures.new("Walker")).arcstride_character.path = bpy.context.object
    drop()
    assert [hit.collider for hit in flight().contacts] == ["Floor"]


def test_edits_modifiers_and_deletions_are_seen_at_once():
    floor = plane(half=2)
    made = drop()
    assert landing() == pytest.approx(0, abs=1e-4)
    floor.location.z = 0.5
    assert landing() == pytest.approx(0.5, abs=1e-4)
    solidify = floor.modifiers.new("Solidify", "SOLIDIFY")
    solidify.thickness, solidify.offset = 0.25, 1
    assert landing() == pytest.approx(0.75, abs=1e-4)
    for vertex in floor.data.vertices:
        vertex.co.z += 1
    floor.data.update()
    assert landing() == pytest.approx(1.75, abs=1e-4)
    select(floor)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.select_all(action="SELECT")
    bpy.ops.transform.translate(value=(0, 0, -1))
    assert landing(made) == pytest.approx(0.75, abs=1e-4)
    select(floor)
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.data.objects.remove(floor)
    assert not flight(made).contacts


def scatter_nodes(source):
    """Return geometry nodes that put an object on every point."""
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    start, info, scatter, end = (
        tree.nodes.new(name)
        for name in ("NodeGroupInput", "GeometryNodeObjectInfo", "GeometryNodeInstanceOnPoints", "NodeGroupOutput")
    )
    info.inputs["Object"].default_value = source
    for output, socket in (
        (start.outputs[0], scatter.inputs["Points"]),
        (info.outputs["Geometry"], scatter.inputs["Instance"]),
        (scatter.outputs[0], end.inputs[0]),
    ):
        tree.links.new(output, socket)
    return tree


def test_collection_and_node_instances_collide():
    block = box("Block", 0.5, location=(0, 0, 0.2))
    group = bpy.data.collections.new("Group")
    group.objects.link(block)
    link("Instance", instance_type="COLLECTION", instance_collection=group, location=(5, 0, 0), scale=(1, 1, 2))
    mesh("Points", [(10, 0, 1), (15, 0, 0)], []).modifiers.new("Nodes", "NODES").node_group = scatter_nodes(block)
    made = drop()
    for x, height in ((5, 1.4), (10, 1.5), (15, 0.5)):
        made.location.x = x
        assert landing() == pytest.approx(height, abs=1e-4)


def test_text_and_surfaces_collide():
    bpy.ops.object.text_add()
    bpy.context.object.data.size = 3
    bpy.context.object.data.body, bpy.context.object.data.extrude = "\N{FULL BLOCK}M", 0.25
    bpy.ops.surface.primitive_nurbs_surface_sphere_add(location=(20, 0, 0))
    made = drop((0.6, 0.8, 3))
    assert flight().contacts[0].collider == "Text"
    made.location = (20, 0, 3)
    assert landing() == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("scale", [(-1, 1, 1), (3, 0.5, 0.2), (-2, 5, -0.5), (1, 1, 0)])
def test_mirrored_and_uneven_scale_keep_the_ball_round(scale):
    box("Block", 1, scale=scale, rotation_euler=(0, 0, 0.4))
    edge = np.array([np.cos(0.4), np.sin(0.4), 0]) * (abs(scale[0]) + 0.06)
    drop(edge + np.array([0, 0, 3]))
    assert flight().states[-1].position[2] == pytest.approx(abs(scale[2]) + 0.08, abs=1e-4)


def test_unit_scale_gives_the_same_flight_in_other_numbers():
    plane()
    made = launcher((0, 0, 1), velocity=(5, 1, 3), wind=(0, 4, 0), duration=3)
    flight()
    metres = line(made)[-1]
    bpy.context.scene.unit_settings.scale_length = 0.01
    bpy.context.scene.gravity = (0, 0, -981)
    bpy.data.objects["Floor"].scale = (100, 100, 100)
    made = launcher((0, 0, 100), velocity=(500, 100, 300), wind=(0, 400, 0), duration=3)
    flight()
    assert made.arcstride_throw.projectile.dimensions.x == pytest.approx(20)
    assert line(made)[-1] == pytest.approx(100 * metres, abs=0.1)


@pytest.mark.parametrize("applied", [False, True])
def test_ten_kilometres_from_the_origin(applied):
    far = np.array([10_000.0, -10_000, 0])
    ends = []
    for origin in (0 * far, far):
        corners = np.array([(-8, -8, -1), (8, -8, 1), (8, 8, 1), (-8, 8, -1)])
        mesh("Ramp", corners + origin * applied, [(0, 1, 2, 3)], location=origin * (not applied))
        made = launcher(origin + np.array([0, 0, 2]), velocity=(2, 1, 0), duration=3)
        flight()
        ends.append(line(made)[-1] - origin)
    assert ends[1] == pytest.approx(ends[0], abs=1e-3)


def test_a_release_that_touches_is_pushed_clear_and_one_inside_is_reported():
    plane()
    made = launcher((0, 0, 0.08), velocity=(1, 0, 2))
    assert flight().states[0].position == pytest.approx((0, 0, 0.1), abs=1e-4)
    made.location.z = 0.01
    refused(bpy.ops.arcstride.predict, "release is inside 'Floor'")
    box("Boulder", 2, location=(9, 0, 3))
    made.location = (9, 0, 3)
    assert flight().contacts[0].collider == "Boulder", "deep inside a closed mesh is a room"


def test_a_moving_wall_passes_on_its_velocity():
    bpy.context.scene.use_gravity = False
    wall = plane("Wall", 1, rotation_euler=(0, np.pi / 2, 0))
    animate(wall, "location", {1: (-10.1, 0, 0), 25: (49.9, 0, 0)})
    launcher((0, 0, 0), velocity=(0, 0, 0), air_drag=False, bounciness=0.5, duration=0.9)
    flown = flight()
    assert flown.contacts[0].time == pytest.approx(10 / 60, abs=1e-4)
    assert flown.states[-1].velocity == pytest.approx((90, 0, 0), abs=0.01)


def test_a_swinging_bat_hits_the_ball_where_it_is_between_frames():
    bpy.context.scene.use_gravity = False
    pivot = link("Pivot")
    box("Bat", (0.5, 0.01, 0.1), location=(0.7, 0, 0), parent=pivot)
    animate(pivot, "rotation_euler", {1: (0, 0, -2.5), 6: (0, 0, 2.5)})
    launcher((1, 0, 0), velocity=(0, 0, 0), radius=0.04, air_drag=False, bounciness=0.5, friction=0, duration=0.2)
    flown = flight()
    assert flown.contacts[0].time == pytest.approx((2.5 - np.arcsin(0.05)) / 24, abs=2e-4)
    assert np.linalg.norm(flown.states[-1].velocity) == pytest.approx(1.5 * 24, rel=0.02)


def test_a_deforming_floor_lifts_and_launches_the_ball():
    floor = terrain("Floor", lambda x, y: 0, half=2, cells=4)
    floor.shape_key_add()
    raised = floor.shape_key_add()
    for point in raised.data:
        point.co.z = 1
    animate(raised, "value", {13: 0.0, 19: 1.0})
    drop((0.3, 0.2, 0.1), max_bounces=9, bounciness=0, duration=1.2)
    flown = flight()
    assert flown.positions(np.array([0.4, 0.75 + 4 / G]))[:, 2] == pytest.approx([0.1, 1.1 + 16 / (2 * G)], abs=0.02)


def test_a_ball_rides_a_rising_platform_and_a_dart_sticks_to_a_moving_board():
    board = plane("Board", 3)
    animate(board, "location", {1: (0, 0, 0), 97: (2, 0, 2)})
    made = drop((0, 0, 1.1), sticky=True, max_bounces=9)
    flown = flight()
    bpy.ops.arcstride.bake_throw()
    assert places(made.arcstride_throw.projectile, [73])[0] == pytest.approx(
        (1.5 - flown.duration / 2, 0, 1.6), abs=1e-3
    )
    assert flight(sticky=False, bounciness=0).states[-1].position[2] == pytest.approx(1.6, abs=1e-3)


def test_looking_at_other_frames_keeps_the_frame_and_unkeyed_changes():
    floor = plane()
    animate(floor, "location", {1: (0, 0, 0), 50: (0, 0, 1)})
    floor["amount"] = 0.0
    floor.keyframe_insert('["amount"]', frame=1)
    bpy.ops.object.armature_add(location=(9, 9, 0))
    bone = bpy.context.object.pose.bones[0]
    animate(bone, "rotation_quaternion", {1: (1, 0, 0, 0), 9: (0, 1, 0, 0)})
    drop()
    bpy.context.scene.frame_set(7, subframe=0.25)
    floor.location.x, floor["amount"], bone.rotation_quaternion = 3, 2.0, (0, 0, 1, 0)
    flight()
    bpy.ops.arcstride.bake_throw()
    bpy.context.view_layer.update()
    assert (floor.matrix_world.translation.x, floor["amount"], bone.rotation_quaternion[:]) == (3, 2, (0, 0, 1, 0))
    assert bpy.context.scene.frame_current_final == 7.25


def test_editing_a_colliders_keys_is_seen():
    floor = plane()
    animate(floor, "location", {1: (0, 0, 0), 2: (0, 0, 1)})
    drop()
    assert landing() == pytest.approx(1, abs=1e-4)
    animate(floor, "location", {2: (0, 0, 0.5)})
    assert landing() == pytest.approx(0.5, abs=1e-4)


def test_something_moving_far_away_changes_nothing():
    terrain("Ground", lambda x, y: 0.2 * np.sin(x) * np.cos(y))
    launcher(duration=6)
    alone = flight().states[-1].position
    animate(box("Cart", 1), "location", {1: (50, 0, 0), 200: (50, 90, 0)})
    assert flight().states[-1].position == alone


def test_hiding_a_moving_collider_takes_it_out_of_the_way():
    animate(wall := box("Wall", (0.1, 2, 2)), "location", {1: (3, 0, 1), 30: (2, 0, 1)})
    launcher(duration=1)
    for hidden in (False, True, False):
        wall.hide_set(hidden)
        assert bool(flight().contacts) != hidden
