"""Notebooks, as NotebookEdit leaves them and as editors save them."""

import json

import pytest

from tests.undo.checks import does, refuses

IMAGE = "iVBORw0KGgo" * 40


def cell(name, source, run=None):
    outputs = [{"data": {"image/png": f"{IMAGE}{run}"}, "metadata": {}, "output_type": "display_data"}]
    return {
        "cell_type": "code",
        "execution_count": run,
        **({"id": name} if name else {}),
        "metadata": {},
        "outputs": outputs if run else [],
        "source": source.splitlines(keepends=True),
    }


def edited(name, source):
    """NotebookEdit writes a source as one string, and clears the cell's run."""
    return {**cell(name, source), "source": source}


def saved(*cells, end="\n", indent=1, **style):
    top = {
        "cells": cells,
        "metadata": {"language_info": {"name": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(top, indent=indent, **{"ensure_ascii": False, **style}) + end


LOAD, PLOT, SUM = "data = load('é')\ndata.head()", "plot(data, bins=10)", "data.sum()"
WIDE = "plot(data, bins=50)"


def agent_leaves(play, before, *cells):
    play.save("n.ipynb", saved(*before))
    play.prompt()
    with play.call("NotebookEdit", {"notebook_path": str(play.root / "n.ipynb")}):
        play.save("n.ipynb", saved(*cells, end=""))


@pytest.fixture
def notebook(play):
    first, last = cell("a", LOAD, 1), cell("c", SUM, 3)
    agent_leaves(play, [first, cell("b", PLOT, 2), last], first, edited("b", WIDE), last)
    return play


@pytest.mark.parametrize(
    "style",
    [
        {},
        {"indent": 2, "end": ""},
        {"indent": "\t", "ensure_ascii": True},
        {"indent": None, "separators": ",:"},
    ],
)
def test_a_cell_returns_after_a_run_and_the_file_keeps_its_style(notebook, style):
    def after_the_run(source):
        return saved(
            cell("a", LOAD, 4), cell("b", source, 5), cell("c", "data.mean()", 6), cell("d", "x"), **style
        )

    notebook.save("n.ipynb", after_the_run(WIDE))
    assert "the output of cell 2 is stale" in does(notebook, "1", {"n.ipynb": after_the_run(PLOT)})
    does(notebook, "redo", {"n.ipynb": after_the_run(WIDE)})


def test_the_old_output_returns_to_a_cell_that_was_not_run_again(notebook):
    def crlf(*cells):
        return "\ufeff" + saved(*cells).replace("\n", "\r\n")

    notebook.save("n.ipynb", crlf(cell("b", WIDE), cell("a", LOAD, 1)))
    assert "stale" not in does(notebook, "1", {"n.ipynb": crlf(cell("b", PLOT, 2), cell("a", LOAD, 1))})


def test_the_users_other_lines_in_the_cell_stay(play):
    source = "first = 1\nsecond = 2\nthird = 3\nfourth = 4"
    agent_leaves(play, [cell("a", source)], edited("a", source.replace("1", "10")))
    play.save("n.ipynb", saved(cell("a", source.replace("1", "10").replace("4", "40"))))
    does(play, "1", {"n.ipynb": saved(cell("a", source.replace("4", "40")))})


@pytest.mark.parametrize("names", ["abcd", [""] * 4], ids=["with ids", "without"])
def test_an_added_cell_goes_and_a_removed_one_returns(play, names):
    a, b, c, d = names
    agent_leaves(
        play, [cell(a, LOAD), cell(b, PLOT, 2), cell(c, SUM)], cell(a, LOAD), cell(c, SUM), edited(d, "new()")
    )
    play.save("n.ipynb", saved(cell(a, LOAD, 7), cell(c, SUM + " + 1", 8), cell(d, "new()", 9)))
    does(play, "1", {"n.ipynb": saved(cell(a, LOAD, 7), cell(b, PLOT, 2), cell(c, SUM + " + 1", 8))})


def test_a_copy_is_not_taken_for_a_cell_that_is_gone(notebook):
    notebook.save("n.ipynb", saved(cell("a", LOAD, 1), cell("copy", WIDE), cell("c", SUM, 3)))
    refuses(notebook, "1")


def test_a_conflict_is_shown_marked_and_forced_in_the_cells_source(notebook):
    def having(source):
        return saved(cell("a", LOAD, 4), cell("b", source, 5))

    mine = "plot(data, bins=99)"
    notebook.save("n.ipynb", having(mine))
    assert IMAGE[:20] not in refuses(notebook, "1", f"now | {mine}  (cell 2)", f"before | {PLOT}")
    marked = f"<<<<<<< now\n{mine}\n=======\n{PLOT}\n>>>>>>> agent-undo: without 1\n"
    assert "at cell 2" in does(notebook, "1 --markers", {"n.ipynb": having(marked)}, status=1)
    does(notebook, "redo", {"n.ipynb": having(mine)})
    assert "1 line of yours" in does(notebook, "1 --force", {"n.ipynb": having(PLOT)})


@pytest.mark.parametrize(
    "command", ["list", "show 1", "diff t0", "1 --dry-run", "list --json", "show 1 --json"]
)
def test_replies_give_sources_and_no_outputs(notebook, command):
    said = notebook.run(command).text
    assert WIDE in said and IMAGE[:20] not in said and "execution_count" not in said


def test_references_are_still_those_of_the_files_hunks(notebook):
    assert [(part["ref"], part["hunks"][0]["cell"]) for part in notebook.parts()] == [
        ("1.1", 2),
        ("1.2", None),
    ]
    assert IMAGE in notebook.run("show 1 --patch").text
    notebook.save("n.ipynb", saved(cell("a", LOAD, 4), cell("b", WIDE, 5)))
    does(notebook, "1.1", {"n.ipynb": saved(cell("a", LOAD, 4), cell("b", PLOT, 5))})


@pytest.mark.parametrize("broken", ['{"cells": [', '{"cells": [3]}', "[]", '{"cells": [{"source": 1}]}'])
def test_a_file_that_is_no_notebook_any_more_is_refused(notebook, broken):
    notebook.save("n.ipynb", broken)
    refuses(notebook, "1", "cannot undo")


def line_of(play, source):
    return next(number for number, line in enumerate(play.read("n.ipynb").split("\n"), 1) if source in line)


def test_blame_and_a_place_find_a_source_after_a_save(notebook):
    notebook.save("n.ipynb", saved(cell("a", LOAD, 4), cell("b", WIDE, 5)))
    [blamed] = notebook.json("blame n.ipynb")["lines"]
    assert blamed["line"] == line_of(notebook, WIDE)
    does(notebook, blamed["place"], {"n.ipynb": saved(cell("a", LOAD, 4), cell("b", PLOT, 5))})


def test_a_place_takes_the_agents_cells_from_a_notebook_that_it_made(play):
    play.prompt()
    play.write("n.ipynb", saved(cell("a", SUM, 1)))
    assert IMAGE[:20] not in play.run("blame n.ipynb").text
    play.save("n.ipynb", saved(cell("a", SUM, 2), cell("b", PLOT, 3)))
    does(play, f"n.ipynb:{line_of(play, SUM)}", {"n.ipynb": saved(cell("b", PLOT, 3))})


def test_colabs_ids_tell_a_copy_from_the_cell(play):
    def colab(name, source):
        return {**cell("", source), "metadata": {"id": name}}

    agent_leaves(play, [colab("a", LOAD), colab("b", PLOT)], colab("a", LOAD), colab("b", WIDE))
    play.save("n.ipynb", saved(colab("a", LOAD), colab("copy", WIDE)))
    refuses(play, "1", "cannot undo")


def test_a_cell_without_an_id_that_was_moved_and_edited_is_a_conflict(play):
    first, last = cell("", LOAD), cell("", SUM)
    agent_leaves(play, [first, last], first, edited("", PLOT), last)
    play.save("n.ipynb", saved(first, last, cell("", WIDE)))
    refuses(play, "1", "cannot undo")
