"""Tests that the documentation's examples run, its links resolve and its lists are complete."""

import re
import shlex
import shutil
import tomllib

import joblib
import pandas as pd
import pytest
import typer.main
from sklearn.linear_model import LogisticRegression

import explainers
from components.state.navigation import get_menu_entries
from explainers import cli
from explainers.analysis.audit.registry import CHECKS, OPTIONAL_CHECKS
from explainers.core.settings import GlossaryEntry, ParseOptions, Rule, Settings
from explainers.settings_file import settings_from_yaml
from tests.support.paths import PROJECT_ROOT

MANUAL_PAGES = sorted(f"docs/{path.name}" for path in (PROJECT_ROOT / "docs").glob("*.md"))
PAGES = ["README.md", "CHANGELOG.md", "data/README.md", *MANUAL_PAGES]
CODE_BLOCK_PATTERN = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
RELATIVE_LINK_PATTERN = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
SOURCE_PATH_PATTERN = re.compile(
    r"`((?:explainers|components|tests|benchmarks|scripts|\.ci)/[a-z0-9_/.-]*)`"
)
SERVER_ARGUMENTS = {"serve", "--scheduler", "--run-id"}  # such commands are parsed but not run
AUDIT_COMMANDS = {"review", "compare"}  # exit with 1 on a severe finding
EXAMPLE_ROW_COUNT = 200


def read_project_file(relative_path):
    return (PROJECT_ROOT / relative_path).read_text(encoding="utf-8")


def read_prose(page):
    return CODE_BLOCK_PATTERN.sub("", read_project_file(page))


def extract_code_blocks(page, language):
    blocks = CODE_BLOCK_PATTERN.findall(read_project_file(page))
    return [code for block_language, code in blocks if block_language == language]


def extract_commands(page):
    """Return the argument list of each `whybench` command in the shell blocks of `page`."""
    lines = "".join(extract_code_blocks(page, "sh")).replace("\\\n", " ").splitlines()
    command_lines = [line.removesuffix("&") for line in lines if line.startswith("whybench ")]
    return [shlex.split(line, comments=True)[1:] for line in command_lines]


def extract_anchors(page):
    headings = re.findall(r"^#+ (.+)$", read_prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.fixture(scope="module")
def example_directory(tmp_path_factory):
    """A directory with truncated examples, `model.joblib` and `customers.csv`."""
    directory = tmp_path_factory.mktemp("examples")
    shutil.copytree(PROJECT_ROOT / "data", directory / "data")
    for table_path in directory.glob("data/*/*.csv"):
        lines = table_path.read_bytes().splitlines(keepends=True)
        table_path.write_bytes(b"".join(lines[: EXAMPLE_ROW_COUNT + 1]))
    shutil.copy(directory / "data/loans/loans.csv", directory / "customers.csv")
    loans = pd.read_csv(directory / "customers.csv")
    model = LogisticRegression().fit(loans[["age"]], loans.defaulted)
    joblib.dump(model, directory / "model.joblib")
    return directory


@pytest.fixture
def example_environment(example_directory, monkeypatch):
    """Change to `example_directory`, and make the launcher open its study without serving it."""
    monkeypatch.chdir(example_directory)
    monkeypatch.setattr(
        "explainers.cli.launcher.serve_app", lambda load_study, **_: load_study and load_study()
    )


@pytest.mark.parametrize("page", [page for page in PAGES if extract_code_blocks(page, "python")])
@pytest.mark.usefixtures("example_environment")
def test_python_examples_run(page):
    source = "\n".join(extract_code_blocks(page, "python"))
    exec(compile(source, page, "exec"), {})


@pytest.mark.parametrize("page", [page for page in PAGES if extract_commands(page)])
@pytest.mark.usefixtures("example_environment")
def test_command_examples_run(page, capsys):
    for arguments in extract_commands(page):
        command_name = arguments[0]
        if SERVER_ARGUMENTS & set(arguments):
            command = typer.main.get_command(cli.app).commands[command_name]
            command.make_context(command_name, arguments[1:])
            continue
        with pytest.raises(SystemExit) as exit_info:
            cli.main(arguments)
        expected_codes = (0, 1) if command_name in AUDIT_COMMANDS else (0,)
        assert exit_info.value.code in expected_codes, (arguments, capsys.readouterr().err)


@pytest.mark.parametrize("page", [page for page in PAGES if extract_code_blocks(page, "yaml")])
def test_yaml_examples_load_as_settings(page):
    for block in extract_code_blocks(page, "yaml"):
        assert settings_from_yaml(block.encode(), page) != Settings()


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    page_path = PROJECT_ROOT / page
    for path, anchor in RELATIVE_LINK_PATTERN.findall(read_prose(page)):
        target_path = page_path.parent / (path or page_path.name)
        assert target_path.exists(), path
        assert not anchor or anchor in extract_anchors(target_path), f"{path}#{anchor}"


@pytest.mark.parametrize("page", PAGES)
def test_source_paths_exist(page):
    paths = SOURCE_PATH_PATTERN.findall(read_prose(page))
    assert [path for path in paths if not (PROJECT_ROOT / path).exists()] == []


def test_architecture_diagram_matches_import_layers():
    contracts = tomllib.loads(read_project_file("pyproject.toml"))["tool"]["importlinter"]
    expected_layers = next(
        contract["layers"]
        for contract in contracts["contracts"]
        if contract.get("containers") == ["explainers"]
    )
    [diagram] = extract_code_blocks("docs/architecture.md", "mermaid")
    assert re.findall(r"--> (\w+)", diagram) == ["components", *expected_layers]


def test_docs_list_every_public_name():
    extras = tomllib.loads(read_project_file("pyproject.toml"))["project"]["optional-dependencies"]
    makefile = read_project_file("Makefile")
    make_targets = re.search(r"^\.PHONY: (.+)$", makefile, re.MULTILINE)[1].split()
    page_titles = [title for title, _ in get_menu_entries().values()]
    command_names = set(cli.COMMANDS) - {"open"}
    settings_keys = [key for model in (Settings, GlossaryEntry, Rule) for key in model.model_fields]
    expected_text_by_page = {
        "README.md": [
            *page_titles,
            *(f"`{name}`" for name in (*command_names, *extras)),
            *(f"({page})" for page in PAGES[1:]),
        ],
        "docs/views.md": [f"## {title}" for title in page_titles],
        "docs/library.md": [*explainers.__all__, *(f"`whybench {name}" for name in command_names)],
        "docs/methods.md": [f"| `{check_id}`" for check_id in CHECKS | OPTIONAL_CHECKS],
        "docs/settings.md": [f"`{key}" for key in settings_keys],
        "docs/files.md": [f"  {key}:" for key in ParseOptions.model_fields],
        "docs/development.md": [f"`make {target}`" for target in make_targets],
    }
    missing = [
        (page, text)
        for page, expected_texts in expected_text_by_page.items()
        for text in expected_texts
        if text not in read_project_file(page)
    ]
    assert missing == []
