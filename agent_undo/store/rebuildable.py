"""What a tool can make again: dependencies, virtual environments, build output, caches and logs."""

from __future__ import annotations

import os
import stat

from agent_undo.system import files
from agent_undo.system.patterns import Patterns

REASON = "a tool can make it again"

_MARKERS = ("CACHEDIR.TAG", "pyvenv.cfg", "conda-meta", "CMakeCache.txt", ".ninja_log")
# Nobody keeps data under these names.
_ANYWHERE = """
    node_modules bower_components jspm_packages .pnpm-store .yarn .npm site-packages __pypackages__
    .venv .tox .nox .eggs *.egg-info __pycache__ .*_cache .*-cache .cache .hypothesis .ipynb_checkpoints
    .gradle .terraform .dart_tool .stack-work dist-newstyle .direnv .devenv .pixi .next .nuxt .output
    .svelte-kit .astro .angular .expo .turbo .vite .docusaurus .serverless .nyc_output DerivedData Pods
    elm-stuff .hg .svn
"""
# Within a folder of data these may be anything, so they count only as the topmost ignored folder.
_AT_THE_TOP = """
    build build-* build_* *-build .build _build cmake-build-* dist out target bin obj lib lib64 libs
    debug release zig-out bazel-* _site storybook-static vendor deps third_party Carthage venv* .venv*
    .bundle coverage htmlcov playwright-report test-results cache caches log logs .vs
"""
_FILES = """
    *.log *.log.* nohup.out *.pid *.py[co] *.o *.a *.so *.so.* *.dylib *.dll *.class *.rlib *.wasm
    *.js.map *.css.map *.tsbuildinfo .coverage .coverage.* .*cache *.prof core tags .DS_Store
"""
_is_anywhere = Patterns(_ANYWHERE.split()).match
_is_at_the_top = Patterns(_AT_THE_TOP.split(), ignore_case=True).match
_is_file = Patterns(_FILES.split()).match
_PROGRAMS = (b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


def is_folder(location: str, is_topmost: bool) -> bool:
    name = os.path.basename(location)
    if _is_anywhere(name) or (is_topmost and _is_at_the_top(name)):
        return True
    return any(os.path.lexists(f"{location}/{marker}") for marker in _MARKERS)


def is_file(path: str) -> bool:
    return _is_file(os.path.basename(path))


def is_program(location: str, mode: int) -> bool:
    return bool(mode & stat.S_IXUSR) and files.head(location, 4) in _PROGRAMS
