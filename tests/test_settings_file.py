import pytest
from hypothesis import given
from hypothesis import strategies as st

from explainers.core.settings import GlossaryEntry, Settings, Wording
from explainers.settings_file import settings_from_yaml, settings_to_yaml
from explainers.utils.errors import InputError

LABELS = st.booleans() | st.integers() | st.text() | st.sampled_from(["Yes", "01", "1", "null"])


@given(LABELS, st.text(), st.floats(0, 1))
def test_settings_yaml_round_trip(label, text, cutoff):
    settings = Settings(
        outcome=label,
        cutoff=cutoff,
        wording=Wording(row=text),
        glossary={text: GlossaryEntry(values={label: text})},
    )
    loaded = settings_from_yaml(settings_to_yaml(settings).encode(), "settings.yaml")
    assert loaded == settings
    assert type(loaded.outcome) is type(label)


def test_settings_from_yaml_ignores_case_of_enum_values():
    settings = settings_from_yaml("glossary: {a: {format: Percent, direction: RAISES}}", "a.yaml")
    assert settings.glossary["a"] == GlossaryEntry(format="percent", direction="raises")


def test_settings_to_yaml_omits_defaults():
    assert settings_to_yaml(Settings(cutoff=0.3)) == "version: 1\ncutoff: 0.3\n"


@pytest.mark.parametrize("scalar", ["Yes", "no", "010", "2024-01-31"])
def test_settings_from_yaml_keeps_ambiguous_scalars_as_text(scalar):
    assert settings_from_yaml(f"outcome: {scalar}", "settings.yaml").outcome == scalar


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cutof: 0.3", "no setting cutof. Did you mean cutoff"),
        ("glossary: {age: {format: money}}", r"glossary\.age\.format: "),
        ("score: {odds: -1}", r"score\.odds: .*greater than 0"),
        ("cutoff: 0.3\ncutoff: 0.4", "line 2: cutoff is given twice"),
        ("cutoff: 0.3\n\ttarget: y", "line 2"),
        ("cutoff: !!python/name:os.getcwd", "not valid YAML"),
        ("version: 2", "newer Whybench"),
        ("- cutoff", "holds no settings"),
        ("", "holds no settings"),
        ("wording:\n\trow: loan", "line 2: it has a tab"),
    ],
)
def test_settings_from_yaml_error_names_key_or_line(text, message):
    with pytest.raises(InputError, match=message):
        settings_from_yaml(text, "settings.yaml")


def make_nested_aliases(level_count, template):
    lines = ["level0: &level0 {key: value}"]
    for level in range(1, level_count):
        aliases = ", ".join([f"*level{level - 1}"] * 9)
        lines.append(f"level{level}: &level{level} " + template.replace("ALIASES", aliases))
    return "\n".join(lines)


@pytest.mark.parametrize(
    "content",
    [
        make_nested_aliases(30, "[ALIASES]"),
        make_nested_aliases(30, "{<<: [ALIASES]}"),
        make_nested_aliases(30, "{? [ALIASES] : value}"),
        f"target: &text {'x' * 100_000}\ngroups: {{a: [{'*text, ' * 11}]}}",
    ],
    ids=["lists", "merges", "keys", "long_text"],
)
def test_settings_from_yaml_limits_alias_expansion(content):
    with pytest.raises(InputError, match=r"line \d+: its aliases .* 1,000,000 characters"):
        settings_from_yaml(content, "settings.yaml")


@pytest.mark.parametrize(
    "content",
    [
        "rules: " + "[" * 2000 + "]" * 2000,
        "".join(f"{' ' * depth}key:\n" for depth in range(1000)),
        "rules: &cycle [*cycle]",
        "k0: &k0 []\n"
        + "".join(f"k{index + 1}: &k{index + 1} [*k{index}]\n" for index in range(2000)),
    ],
    ids=["flow", "block", "cycle", "alias_chain"],
)
def test_settings_from_yaml_limits_nesting_depth(content):
    with pytest.raises(InputError, match=r"line \d+: it nests more than 20 levels"):
        settings_from_yaml(content, "settings.yaml")


def test_settings_from_yaml_accepts_ordinary_aliases():
    content = "glossary: {a: &flag {values: {0: no, 1: yes}}, b: *flag, c: {<<: *flag, unit: m}}"
    glossary = settings_from_yaml(content, "settings.yaml").glossary
    assert [entry.values for entry in glossary.values()] == [{0: "no", 1: "yes"}] * 3
