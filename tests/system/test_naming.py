import pytest

from agent_undo.system.naming import Named


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("sed -i s/a/b/ src/a.py", "src/a.py"),
        ("echo x>./out.txt&&ls", "out.txt"),
        ("rm 'my notes.txt'", "my notes.txt"),
        ('cp a "app/(shop)/page.tsx"', "app/(shop)/page.tsx"),
        (r"rm my\ notes.txt; ls", "my notes.txt"),
        ("cd src && black a.py", "src/a.py"),
        ("git -C lib checkout a.py", "lib/a.py"),
        ("tool --out=build.log", "build.log"),
        ("python -c \"open('a.txt','w')\"", "a.txt"),
        ("rm src/*.py", "src/a.py"),
        ("prettier app/[z-a]/*.ts", "app/[z-a]/a.ts"),
        ("rm /project/a.py", "a.py"),
        ("a title\nmy notes.txt", "my notes.txt"),
        ("echo /\ud800/x \0 " + "A" * 90_000 + " > a", "a"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_a_command_names_the_paths_that_it_spells_out(command, path):
    assert f"/project/{path}" in Named(command, "/project")


@pytest.mark.parametrize("command", ["pytest src", "rm src/*", "cat a.py", "rm *.py", "cat src/a.pyc"])
def test_a_folder_a_bare_star_or_a_namesake_does_not_count(command):
    assert "/project/src/a.py" not in Named(command, "/project")


def test_a_path_may_start_at_home_or_lead_through_a_link(home):
    (home / "link").symlink_to(home / "real")

    assert f"{home}/notes" in Named("rm ~/notes", "/project")
    assert f"{home}/real/a" in Named(f"rm {home}/link/a", "/project")
