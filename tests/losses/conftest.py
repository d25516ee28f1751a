import pytest


@pytest.fixture
def repo(either):
    """Two commits on main, pushed to a remote beside the project."""
    either.save(".gitignore", "data/\ngen/\nconfig/\n.worktrees/\n*.db\n*.db-*\n*.log\n")
    either.save("a.txt", "".join(f"line {number}\n" for number in range(1, 31)))
    either.save("b.txt", "b\n")
    either.sh("git add -A; git commit -qm one; echo more >> b.txt; git commit -qam two")
    either.sh(
        "git init -q --bare ../remote.git; git remote add origin ../remote.git; git push -qu origin main"
    )
    return either
