"""Scratch projects of a given size, and the way figures are printed."""

import subprocess

FILES_PER_FOLDER = 20


def name(number):
    folder = number // FILES_PER_FOLDER
    return f"pkg{folder // 50}/mod{folder % 50}/file{number}.py"


def fill(root, count, env):
    """Source-like files of about 4 KiB, committed."""
    for number in range(count):
        path = root / name(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = (f"value_{line} = compute({number}, {hash((number, line)) % 10**9})\n" for line in range(110))
        path.write_text("".join(lines))
    subprocess.run(
        "git add -A && git -c gc.auto=0 commit -qm files", shell=True, cwd=root, env=env, check=True
    )


def report(what, figure, target, unit=""):
    """Prints one row of a Markdown table, and returns whether the target is met."""
    met = figure <= target
    print(f"| {what} | {figure:.2f}{unit} | {target:g}{unit} | {'' if met else 'missed'} |", flush=True)
    return met
