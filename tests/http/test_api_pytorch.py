"""What the pages ask about PyTorch's operators, and about scopes."""

import pytest

from tests.support.chrome import US, write
from tests.support.torch_layouts import two_layers


@pytest.fixture(scope="module")
def server(module_contrail, tmp_path_factory):
    return module_contrail.serve(write(tmp_path_factory.mktemp("logs"), two_layers(), schemaVersion=1))


def test_operators_are_split_by_shape_on_request(server):
    def count(**options):
        return [row[0] for row in server.get("api/report", view="operators", **options).json()["rows"]].count(
            "aten::addmm"
        )

    assert (count(), count(by_shape=0), count(by_shape=1)) == (1, 1, 2)
    assert server.get("api/report", view="ops", by_shape=1).status == 400


@pytest.mark.parametrize(
    ("query", "label", "dur_us"),
    [
        ({"kind": "operator", "name": "aten::addmm"}, "aten::addmm", 51),
        ({"kind": "operator", "name": "aten::addmm", "input_shapes": "[[4,64]]"}, "aten::addmm", 50),
        ({"kind": "operator", "name": "model", "input_shapes": ""}, "model", 500),
        ({"kind": "scope", "name": "model"}, "gemm", 300),
        ({"kind": "scope", "name": "model", "side": "host"}, "aten::linear", 101),
        ({"kind": "scope", "name": "model/decoder/aten::addmm", "side": "device"}, "gemm", 100),
    ],
)
def test_locate_finds_the_longest(server, query, label, dur_us):
    found = server.get("api/locate", **query).json()
    assert (found["event"]["label"], found["dur_ps"]) == (label, dur_us * US)


def test_locate_takes_no_part_of_a_name_for_a_scope(server):
    assert server.get("api/locate", kind="scope", name="model/enc").status == 404


def test_a_run_has_its_format_and_an_event_its_category(server):
    assert server.get("api/runs").json()["runs"][0]["format"] == "kineto"
    found = server.get("api/search", text="add_kernel").json()["match"]
    assert server.get("api/event", id=found["id"]).json()["category"] == "kernel"
