from pathlib import Path

from meshdex.cli.windows import expand_paths


def test_wildcards_name_files_to_add_but_never_shapes_to_remove(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("a[1].stl", "a1.stl"):
        (tmp_path / name).touch()
    assert expand_paths(["add", "*.stl", "*.obj"]) == ["add", "a1.stl", "a[1].stl", "*.obj"]
    assert expand_paths(["add", "a[1].stl", "a[1].*"]) == ["add", "a[1].stl", "a[1].stl"]
    assert expand_paths(["remove", "*.stl", "a[1].stl"]) == ["remove", "*.stl", "a[1].stl"]


def test_a_tilde_is_the_home_folder_only_at_the_start_of_a_path():
    _, path, name = expand_paths(["backup", "~/copy", "~$lock"])
    assert (Path(path), name) == (Path.home() / "copy", "~$lock")
