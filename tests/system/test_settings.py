import pytest

from agent_undo.errors import UsageError
from agent_undo.system import files, places, settings
from agent_undo.system.settings import Settings


def load(data):
    files.replace_file(places.settings_file(), data)
    return settings.load()


def test_no_file_gives_the_defaults(home):
    assert settings.load() == Settings()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_however_an_editor_saved_it(home, encoding):
    text = '{\r\n\t"exclude": ["café/"],\r\n\t"keep_days": 1.5\r\n}'

    assert load(text.encode(encoding)) == Settings(exclude=("café/",), keep_days=1.5)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{\n"keep_days": 3,\n"a" 1}', "line 3 is not valid JSON"),
        (b'{"exclude": ["caf\xe9"]}', "it is not UTF-8 text"),
        (b" \n", "it is empty"),
        (b"[]", "it must hold one JSON object"),
        (b"[" * 100_000, "it must hold one JSON object"),
        (b'{"keep_day": 3}', '"keep_day" is not a setting (did you mean "keep_days"?)'),
        (b'{"keep_days": 3, "keep_days": 4}', '"keep_days" is set twice'),
        (b'{"keep_days": "3"}', '"keep_days" must be a number above 0'),
        (b'{"keep_days": true}', '"keep_days" must be a number above 0'),
        (b'{"keep_days": NaN}', '"keep_days" must be a number above 0'),
        (b'{"max_store_mib": 1e308}', '"max_store_mib" is too large'),
        (b'{"watcher": "no"}', '"watcher" must be true or false'),
        (b'{"exclude": "*.log"}', '"exclude" must be a list of patterns'),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_a_damaged_file_is_refused_with_its_cause(home, data, cause):
    with pytest.raises(UsageError) as refusal:
        load(data)

    assert cause in refusal.value.cause
    assert str(places.settings_file()) in refusal.value.cause
