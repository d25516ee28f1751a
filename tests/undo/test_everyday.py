"""Undos through formatters, renames and new neighbours, as the commands give them."""

import sys

import pytest

from tests.undo.checks import does, refuses

CART = """\
import math


def total(items, rate):
    amount = sum(item.price * item.count for item in items)
    return round(amount * (1 + rate), 2)


def label(item):
    return "%s: %s" % (item.name, item.price)
"""
OLD = "    return round(amount * (1 + rate), 2)\n"
NEW = '    return {"net": amount, "gross": math.floor(amount * (1 + rate)), "rate": rate}\n'
STYLE = "--line-length 50 --config \"format.quote-style='single'\""
FORMAT = f"{sys.executable} -m ruff format -q --no-cache {STYLE} cart.py"


@pytest.fixture
def cart(play):
    play.save("cart.py", CART)
    play.prompt("return the parts")
    play.edit("cart.py", OLD, NEW)
    return play


def formatted(play):
    """The file as it should be: the formatter's, with the old line in place of the agent's."""
    now = play.read("cart.py")
    assert NEW not in now
    return now[: now.index("    return {")] + OLD + now[now.index("    }\n") + 6 :]


@pytest.mark.parametrize("who", ["sh", "bash"], ids=["the user's", "the agent's"])
def test_an_edit_is_undone_and_redone_after_a_formatter(cart, who):
    getattr(cart, who)(FORMAT)
    now = cart.read("cart.py")
    assert "have their old layout" in does(cart, "1", {"cart.py": formatted(cart)})
    assert [entry["undone"] for entry in cart.json("list")["entries"]] == [False] * (who == "bash") + [True]
    does(cart, "redo", {"cart.py": now})


def test_an_edit_is_undone_under_a_formatter_and_a_later_edit(cart):
    cart.sh(FORMAT)
    cart.edit("cart.py", "import math", "import math, os")
    assert cart.run("1").status == 0
    assert OLD in cart.read("cart.py") and "import math, os" in cart.read("cart.py")


def test_an_undone_edit_is_redone_after_a_formatter(cart):
    cart.run("1")
    cart.sh(FORMAT.replace("length 50", "length 30"))
    assert OLD not in cart.read("cart.py")
    assert cart.run("redo 1").status == 0
    assert NEW in cart.read("cart.py") and "round(" not in cart.read("cart.py")


def test_goto_works_through_the_users_formatter(cart):
    cart.stop()
    cart.sh(FORMAT)
    now = cart.read("cart.py")
    does(cart, "goto t0", {"cart.py": formatted(cart)})
    assert cart.run("goto t1").status == 0
    assert cart.read("cart.py") == now


@pytest.mark.parametrize("who", ["sh", "bash"], ids=["the user's", "the agent's"])
def test_blame_names_the_edit_and_not_the_formatter(cart, who):
    getattr(cart, who)(FORMAT)
    lines = [line for line in cart.json("blame cart.py")["lines"] if line["ref"] == "1.1"]
    assert [line["text"].split(":")[0].strip() for line in lines][:2] == ["return {", "'net'"]
    assert lines[-1]["text"] == "    }"
    does(cart, lines[0]["place"], {"cart.py": formatted(cart)})


def test_restored_lines_follow_a_rename(cart):
    cart.save("cart.py", cart.read("cart.py").replace("amount", "subtotal"))
    assert cart.json("blame cart.py")["lines"][0]["ref"] == "1.1"
    said = does(cart, "1", {"cart.py": CART.replace("amount", "subtotal")})
    assert "follow a later rename (amount to subtotal)" in said


def test_a_private_file_does_not_name_what_was_renamed(cart):
    cart.settings(secrets=["cart.py"])
    cart.save("cart.py", cart.read("cart.py").replace("amount", "subtotal"))
    said = cart.run("1", seen_by_claude=True).text
    assert "follow a later rename" in said and "subtotal" not in said


def test_a_block_goes_and_the_users_beside_it_stays(play):
    theirs, mine = (
        f"\n\ndef {name}(item):\n    item.{name} = True\n    return item\n" for name in ("tax", "wrap")
    )
    play.save("cart.py", CART)
    play.prompt()
    play.write("cart.py", CART + theirs)
    play.save("cart.py", CART + theirs + mine)
    does(play, "1", {"cart.py": CART + mine})


def test_a_value_that_the_user_changed_under_a_formatter_is_a_conflict(cart):
    cart.sh(FORMAT)
    cart.change("cart.py", "(1 + rate)", "(2 + rate)")
    refuses(cart, "1", "--markers")
    notice = cart.json("1 --force")["cautions"][0]
    assert notice["concern"] == "forced" and OLD in cart.read("cart.py")
    compile(cart.read("cart.py"), "cart.py", "exec")


@pytest.mark.parametrize("command", ["goto t0", "t1"])
def test_the_agents_formatter_is_undone_around_an_edit_that_went_before_it(cart, command):
    cart.bash(FORMAT)
    cart.run("1")
    does(cart, command, {"cart.py": CART})
