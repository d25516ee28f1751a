"""A private file's contents stay private wherever they go, and ordinary source stays open."""

import os

import pytest

from tests.play import numbered
from tests.record.staging import commit

SEEN = {"seen_by_claude": True}
SECRET_LINE = "API_TOKEN=hunter2x9"
SECRET = f"DEBUG=true\n{SECRET_LINE}\nDB_PASSWORD=hunterfish\n"
SOURCE = "import os\nDEBUG=true\n{\ndef total(cart):\n    return sum(cart.prices)\nprint(total(order))\n"


def replies(play, path):
    commands = ["list --all", "show t1", "show t1 --patch", "diff t0", f"blame {path}"]
    return [f"{command} --json" for command in (*commands, "goto t0 --exact --dry-run")]


def assert_hidden(play, path):
    assert "hunter" in play.run("show t1").text
    for command in replies(play, path):
        assert "hunter" not in play.run(command, **SEEN).text, command
    assert play.json("list --grep hunter", **SEEN)["entries"] == []


def is_open(play, path):
    """Whether Claude is shown the lines of every change to this file."""
    notes = [file["note"] for file in play.json("show t1", **SEEN)["files"] if file["path"] == path]
    assert notes
    return not any(notes)


@pytest.fixture(params=[".env", "local.conf"])
def secret(request, play):
    """A secret-looking or an ignored file, which no call has changed."""
    play.save(".gitignore", "*.conf\n")
    play.save("notes.txt", "first\nlast")
    commit(play)
    play.save(request.param, SECRET)
    play.prompt()
    return request.param


@pytest.mark.parametrize(
    "command",
    [
        "cp {} copy",
        "cp {} copy; echo MORE=1 >> copy",
        "sed s/2x9/3y8/ {} > copy",
        "sed 's/$/\\r/' {} > copy",
        "mv {} copy; echo MORE=1 >> copy",
        "cp {0} copy; echo MORE=1 >> copy; rm {0}",
        "cp {0} copy; echo other > {0}",
        "cp {} copy; git add copy; git commit -qm copy",
    ],
)
def test_a_copy_is_private(play, secret, command):
    play.bash(command.format(secret))
    assert_hidden(play, "copy")


def test_a_secret_that_is_appended_to_a_tracked_file_is_private(play, secret):
    play.bash(f"tail -n 2 {secret} >> notes.txt")
    assert_hidden(play, "notes.txt")


def test_a_pasted_line_is_private_until_it_is_taken_out(play, secret):
    play.edit("notes.txt", "first", f"first\n  {SECRET_LINE}")
    play.edit("notes.txt", "last", "final")
    assert_hidden(play, "notes.txt")

    play.edit("notes.txt", f"  {SECRET_LINE}\n", "")
    play.edit("notes.txt", "final", "end")
    assert "+end" in play.run("show 4", **SEEN).text


def test_conflicts_and_cautions_hold_no_pasted_line(play, secret):
    play.save("a.txt", numbered(9))
    play.edit("a.txt", "number 5", "five")
    play.change("a.txt", "line number 6", SECRET_LINE)
    for kind in ("cautions", "left"):
        assert "hunter" in str(play.json("1 --dry-run")[kind])
        assert "hunter" not in play.run("1 --dry-run --json", **SEEN).text
        play.save("a.txt", numbered(9).replace("line number 5", f"line five {SECRET_LINE}"))


@pytest.mark.parametrize("command", ["cp {} copy", "mv {} copy"])
def test_the_users_own_copy_or_rename_is_private(play, secret, command):
    play.sh(command.format(secret))
    play.edit("copy", "DEBUG=true", "DEBUG=false")
    assert_hidden(play, "copy")


def test_a_command_that_quotes_a_secret_is_listed_by_its_first_word(play, secret):
    play.bash(f"echo '{SECRET_LINE}' | wc -c > size.txt")

    assert play.json("list", **SEEN)["entries"][0]["label"].startswith("echo … (the rest is withheld")
    assert "hunter" not in play.run("statusline --json", **SEEN).text
    assert play.json("list --grep hunter", **SEEN)["entries"] == []


def test_claude_cannot_recover_a_copy_to_another_place(play, secret):
    play.bash(f"cp {secret} copy")
    play.bash("rm copy")

    assert play.run("recover copy --to other", is_claude=True, **SEEN).status == 1
    assert not (play.root / "other").exists()


def test_a_secret_that_another_session_deleted_still_counts(play, secret, make_play):
    play.bash(f"cp {secret} copy; rm {secret}")
    later = make_play()
    later.prompt()
    later.edit("copy", "DEBUG=true", "DEBUG=false")
    assert_hidden(later, "copy")


@pytest.mark.parametrize(
    "saved",
    [
        SECRET.encode("utf-8-sig"),
        SECRET.encode("utf-16"),
        SECRET.replace("\n", "\r\n"),
        SECRET.replace("\n", "\r"),
    ],
    ids=["bom", "utf-16", "crlf", "cr"],
)
def test_a_secret_is_followed_however_it_was_saved(play, saved):
    play.save(".env", saved)
    play.prompt()
    play.write("notes.txt", f"{numbered(9)}DB_PASSWORD=hunterfish\n")
    assert not is_open(play, "notes.txt")


@pytest.mark.parametrize(
    ("name", "held", "pasted"),
    [
        (".env", SECRET, 'client = Client("hunter2x9")'),
        (".env", SECRET, "export DB_PASSWORD=hunterfish  # from .env"),
        (".env", "STRIPE=hunterfish\nOTHER=1\n", "STRIPE=hunterfish"),
        (".env", "DB=postgres://me:hunter77@localhost/app\nA=1\n", "connect('postgres://me:hunter77@db')"),
        (".netrc", "machine a.example\n  login me\n  password hunterfish\n", "password hunterfish"),
        (
            "deep/er/id_rsa",
            "-----BEGIN KEY-----\nhunterAAAB3NzaC1yc2EAAAAD\n",
            '"hunterAAAB3NzaC1yc2EAAAAD\\n"',
        ),
        ("secrets.json", '{"user": "me", "token": "hunter2x9"}', "token: hunter2x9"),
    ],
)
def test_a_secret_is_known_in_other_surroundings(play, name, held, pasted):
    play.save(name, held)
    play.prompt()
    play.write("app.py", f"{numbered(9)}{pasted}\n")
    assert not is_open(play, "app.py")


@pytest.mark.parametrize(
    ("name", "held", "command"),
    [
        (".env", "A=1\nDB_USER=hunter\n", "cp .env copy; seq 10 >> copy"),
        (".env", "A=1\nPASSWORD=hunterfish\n", "cut -d= -f2 .env > copy"),
        (".env", "A=1\nSTRIPE=hunter_fish\n", "cut -d= -f2 .env > copy"),
        ("local.conf", "a=hunt\nb=1\n", "cp local.conf copy"),
        ("local.conf", "user=hunter\n", "cp local.conf copy; echo b=1 >> copy"),
        ("a.pem", "-----BEGIN CERTIFICATE-----\nhunter\n", "cp a.pem copy"),
    ],
)
def test_a_whole_copy_or_a_bare_value_is_private_however_plain_it_looks(play, name, held, command):
    play.save(".gitignore", "*.conf\n")
    play.save(name, held)
    play.prompt()
    play.bash(command)
    assert not is_open(play, "copy")


def test_the_backup_that_sed_leaves_is_private(play):
    play.save("prod.env", SECRET)
    play.prompt()
    play.bash("sed -i.bak s/hunter/other/ prod.env")
    assert_hidden(play, "prod.env.bak")


def test_a_copy_stays_private_when_all_its_values_are_new(play):
    play.save(".env", "TOKEN=first-value\n")
    play.prompt()
    play.sh("mv .env copy; echo TOKEN=hunter3 > copy")
    play.edit("copy", "hunter3", "hunter4")
    assert_hidden(play, "copy")


def test_a_secret_pasted_before_the_recording_began_is_private(play):
    play.save("notes.txt", "first\n")
    commit(play)
    play.save(".env", SECRET)
    play.sh("cat .env >> notes.txt")
    play.prompt()
    play.edit("notes.txt", "first", "one")
    assert_hidden(play, "notes.txt")


def test_a_secret_that_no_scan_has_seen_yet_is_private(play):
    play.save("api/.env", "A=1\n")
    play.prompt()
    play.save("api/.env", SECRET)
    play.write("notes.txt", f"{SECRET_LINE}\n")
    assert not is_open(play, "notes.txt")


def test_a_binary_secret_stays_out_of_a_patch(play):
    play.save("signing.p12", b"\0hunter")
    play.prompt()
    play.bash("cp signing.p12 copy; echo one > open.txt")
    assert "Left out, as it is private or was not recorded: 'copy'" in play.run("show 1 --patch", **SEEN).text


@pytest.mark.parametrize("path", ["~/.aws/credentials", "vendor/.env", "dump.sql"])
def test_a_copy_of_a_private_file_that_is_not_stored_is_private(play, path):
    play.settings(exclude=["dump.sql"])
    play.save(".gitignore", "vendor/\n")
    play.save(os.path.expanduser(path), SECRET)
    play.prompt()
    play.bash(f"cat {path} > copy")
    assert_hidden(play, "copy")


@pytest.mark.parametrize(
    "command",
    [
        "cp private/prod.yml copy; echo MORE=1 >> copy",
        "cd private && cat prod.yml > ../copy",
        "cp -r private copy",
    ],
)
def test_a_copy_from_an_ignored_folder_is_private(play, command):
    play.save(".gitignore", "private/\n")
    play.save("private/prod.yml", SECRET)
    play.prompt()
    play.bash(command)
    assert_hidden(play, "copy")


def test_a_file_that_was_moved_out_of_an_ignored_folder_is_private(play):
    play.save(".gitignore", "private/\n")
    play.save("private/prod.yml", SECRET)
    play.prompt()
    play.bash("mv private/prod.yml moved")
    play.edit("moved", "DEBUG=true", "DEBUG=false")
    assert_hidden(play, "moved")


def test_source_that_was_built_into_an_ignored_folder_is_open(play):
    play.save(".gitignore", "dist/\n")
    play.prompt()
    play.write("a.py", SOURCE)
    play.bash("sleep 0.05; mkdir dist; cp a.py dist/a.py; wc -l dist/a.py > size.txt")
    play.edit("a.py", "cart.prices", "cart.all_prices")
    assert is_open(play, "a.py")


def test_a_link_to_a_private_file_shows_nothing_of_it(play, secret):
    play.bash(f"ln -s {secret} link")
    play.bash("echo MORE=1 >> link")
    play.bash("cat link > copy")
    assert_hidden(play, "link")


@pytest.mark.parametrize("link", ["ln -s config/dev.txt .env", "ln -s config .aws"])
def test_a_file_that_a_secret_name_links_to_is_private(play, link):
    play.save("config/dev.txt", "hunter\nb\n")
    play.sh(link)
    play.prompt()
    play.edit("config/dev.txt", "b", "c")
    play.bash("cp config/dev.txt copy")
    assert_hidden(play, "config/dev.txt")


def test_blame_and_turns_withhold_a_prompt_that_quotes_a_secret(play, secret):
    play.prompt(f"use {SECRET_LINE}")
    play.edit("notes.txt", "first", "one")
    for command in ("blame notes.txt", "turns"):
        assert "hunter" in play.run(command).text
        assert "hunter" not in play.run(f"{command} --json", **SEEN).text


@pytest.mark.parametrize("name", [".env", "local.conf"])
def test_commonplace_lines_make_nothing_private(play, name):
    shared = "import os\n{\n}\nDEBUG=true\nPORT=3000\nNODE_ENV=production\n# Database settings\n"
    shared += "API_KEY=your-key-here\nREDIS_URL=redis://localhost:6379/0\nSECRET_KEY=${SECRET_KEY}\n"
    play.save(".gitignore", "*.conf\n")
    play.save(name, f"{shared}{SECRET_LINE}\n")
    play.prompt()
    play.write("app.py", f"{shared}token = os.environ['API_TOKEN']\n")
    play.bash("DEBUG=true PORT=3000 touch ran")

    assert is_open(play, "app.py")
    assert play.json("list", **SEEN)["entries"][0]["label"] == "DEBUG=true PORT=3000 touch ran"


@pytest.mark.parametrize("build", ["cp a.py a.py.out", "(echo built; cat a.py) > bundle.out"])
@pytest.mark.parametrize("is_committed", [True, False])
def test_source_that_a_build_copied_into_an_ignored_file_is_open(play, build, is_committed):
    play.save(".gitignore", "*.out\n")
    play.save("a.py", f"{SOURCE}API_KEY = 'test1234'\n")
    if is_committed:
        commit(play)
        play.sh(build)
    play.prompt()
    play.bash(build)
    play.edit("a.py", "cart.prices", "cart.all_prices")
    play.bash(f"echo 'print(the_last_line)' >> a.py; {build}")
    play.bash("cp a.py b.py")

    assert is_open(play, "a.py") and is_open(play, "b.py")


@pytest.mark.parametrize("is_committed", [True, False])
def test_what_a_secret_file_took_from_its_template_is_open(play, is_committed):
    template = "SENDER=orders@shop.test\nSECRET_KEY=insecure-dev-1\n"
    if is_committed:
        play.save(".env.example", template)
        commit(play)
        play.sh("cp .env.example .env")
        play.prompt()
    else:
        play.prompt()
        play.write(".env.example", template)
    play.bash(f"cp .env.example .env; echo {SECRET_LINE} >> .env")
    play.write("README.md", f"Set these:\n{template}")
    play.bash("cp .env .env.example; cp .env copy")

    assert is_open(play, "README.md") and not is_open(play, "copy")


def test_a_line_that_was_committed_in_source_leaves_that_source_open(play):
    play.save("README.md", "Set this:\nSENDER=orders@shop.test\n")
    commit(play)
    play.save(".env", f"SENDER=orders@shop.test\n{SECRET_LINE}\n")
    play.prompt()
    play.edit("README.md", "Set this", "Set")
    assert is_open(play, "README.md")


def test_a_tracked_file_with_a_secret_name_gives_only_its_credentials_away(play):
    store = "class Store:\n    def __init__(self):\n        self.entries = {}\n"
    store += "    def clear(self):\n        del self.all\n"
    play.save("src/credentials/store.py", store)
    play.save(".envrc", f"use flake\nsource .venv/bin/activate\n{SECRET_LINE}\n")
    commit(play)
    play.prompt()
    play.write("shop.py", "class Shop:\n    def __init__(self):\n        self.open = True\n")
    play.write("call.sh", "curl -u hunter2x9 localhost\n")
    play.bash("true || source .venv/bin/activate; echo 1 > a")

    assert (is_open(play, "shop.py"), is_open(play, "call.sh")) == (True, False)
    assert "withheld" not in play.run("list").text


@pytest.mark.parametrize(
    "mention",
    ["createdb shop_development", "env('BUCKET', 'acme-uploads')", "postgres://postgres:postgres@db/test"],
)
def test_a_setting_that_is_no_credential_may_be_mentioned(play, mention):
    play.save(".env", "DB=shop_development\nBUCKET=acme-uploads\nURL=postgres://postgres:postgres@db/app\n")
    play.prompt()
    play.write("notes", f"{mention}\n")

    assert is_open(play, "notes")


def test_a_class_name_in_an_ignored_log_is_no_key(play):
    play.save(".gitignore", "*.log\n")
    play.save("test.log", "Error in S3ClientConfiguration at line 1\n")
    play.prompt()
    play.bash("echo S3ClientConfiguration > a")

    assert "withheld" not in play.run("list").text


def test_a_key_that_was_once_typed_into_the_template_stays_private(play):
    play.prompt()
    play.save(".env.example", f"{SECRET_LINE}\n")
    play.bash("cp .env.example .env")
    play.save(".env.example", "API_TOKEN=\n")
    play.bash("cp .env env.bak")

    assert not is_open(play, "env.bak")


def test_sessions_withholds_a_prompt_that_quotes_a_secret(play, secret, make_play):
    play.bash("echo 1 > a")
    other = make_play()
    other.prompt(f"use {SECRET_LINE} now")

    assert "hunter" in play.run("sessions").text
    assert "hunter" not in play.run("sessions --json", **SEEN).text
