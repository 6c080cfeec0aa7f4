"""Which stack and commands a repository gets."""

import json
import os

import pytest

from ccl.scaffold.detect import detect_profile

PYTEST = "def test_it():\n    assert True\n"
UNITTEST = "import unittest\n\nclass It(unittest.TestCase):\n    def test_it(self):\n        pass\n"
MANAGE = (
    'import os\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "site.settings")\nfrom django.core import management\n'
)
GO = {"go.mod": "module example.com/m\n", "main.go": "package main\n"}
CRATE = '[package]\nname = "c"\nedition = "2021"\n'
BOOT = "<parent><groupId>org.springframework.boot</groupId><artifactId>spring-boot-starter-parent</artifactId></parent>"


def build_package_json(test=None, dev=(), scripts=None, **fields):
    scripts = (scripts or {}) | ({"test": test} if test else {})
    return json.dumps({"scripts": scripts, "devDependencies": dict.fromkeys(dev, "1"), **fields})


def build_pyproject(*dependencies, more=""):
    return f'[project]\nname = "lib"\ndependencies = {json.dumps(dependencies)}\n{more}'


def build_pom(body=""):
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<project xmlns="http://maven.apache.org/POM/4.0.0">{body}</project>'
    )


def name_rows(**rows):
    return [pytest.param(*row, id=name) for name, row in rows.items()]


@pytest.fixture
def profile(project, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(project.home / ".config"))
    return lambda files, stack=None: detect_profile(project.write(files).root, stack)


ASSETS = {"package.json": build_package_json("jest", ["jest"], {"build": "vite build"})}


@pytest.mark.parametrize(
    ("files", "stack", "test"),
    name_rows(
        empty=({}, "generic", None),
        django_with_assets=({"manage.py": MANAGE} | ASSETS, "django", "python3 manage.py test -v 2"),
        go_with_assets=(GO | ASSETS, "go", "go test ./..."),
        spring_with_assets=({"pom.xml": build_pom(BOOT)} | ASSETS, "spring-boot", "mvn -B test"),
        rails_with_assets=(
            {"config.ru": "", "Gemfile": "", "Rakefile": "Rails.application.load_tasks", "test/a_test.rb": ""} | ASSETS,
            "generic",
            "bundle exec rake test",
        ),
        node_with_a_python_script=({"release.py": "", "requirements.txt": "requests"} | ASSETS, "node", "npm test"),
        optional_frameworks=(
            {
                "pyproject.toml": build_pyproject(
                    more='[project.optional-dependencies]\ntest = ["django", "fastapi", "pytest"]'
                ),
                "requirements-dev.txt": "django",
            },
            "python",
            "python3 -m pytest",
        ),
        optional_in_poetry=(
            {"pyproject.toml": '[tool.poetry.dependencies]\ndjango = {version = "*", optional = true}'},
            "python",
            None,
        ),
        words_are_not_dependencies=(
            {"requirements.txt": "# django\nfastapi-like==1\n", "app.py": ""},
            "python",
            None,
        ),
        transitive_framework=(
            {"requirements.in": "gradio", "requirements.txt": "fastapi==1\n  # via gradio", "app.py": ""},
            "python",
            None,
        ),
        django_in_a_subdirectory=(
            {"requirements.txt": "\ufeffDjango>=5\r\n", "my site/manage.py": MANAGE},
            "django",
            "(cd 'my site' && python3 manage.py test -v 2)",
        ),
        django_included=(
            {"requirements.txt": "-r deps/a.txt", "deps/a.txt": "-r ../requirements.txt\nDJANGO ; os_name=='posix'"},
            "django",
            None,
        ),
        pytest_django=({"manage.py": MANAGE, "requirements.txt": "pytest_django"}, "django", "python3 -m pytest"),
        django_app=(
            {"setup.py": "NEEDS = ['Django']\nsetup(install_requires=NEEDS + [])", "tests/settings.py": ""},
            "django",
            "python3 -m django test --settings tests.settings -v 2",
        ),
        django_runtests=(
            {
                "pyproject.toml": build_pyproject("django"),
                "runtests.py": "execute_from_command_line(['', 'test', *sys.argv[1:]])",
            },
            "django",
            "python3 runtests.py -v 2",
        ),
        fastapi=(
            {"pyproject.toml": build_pyproject("FastAPI[standard]>=0.1"), "tests/test_a.py": PYTEST},
            "fastapi",
            "python3 -m pytest",
        ),
        no_manifest=({"calc.py": "", "test_calc.py": PYTEST}, "python", "python3 -m pytest"),
        unittest=({"calc.py": "", "test_calc.py": UNITTEST}, "python", "python3 -m unittest discover -v"),
        unittest_directory=(
            {"setup.py": "", "tests/test_a.py": UNITTEST},
            "python",
            "python3 -m unittest discover -v -s tests",
        ),
        uv=(
            {"pyproject.toml": build_pyproject(more='[dependency-groups]\ndev = ["pytest"]'), "uv.lock": ""},
            "python",
            "uv run pytest",
        ),
        uv_extra=(
            {"pyproject.toml": build_pyproject(more='[project.optional-dependencies]\nqa = ["pytest"]'), "uv.lock": ""},
            "python",
            "uv run --extra qa pytest",
        ),
        uv_group=(
            {"pyproject.toml": build_pyproject(more='[dependency-groups]\ntest = ["pytest"]'), "uv.lock": ""},
            "python",
            "uv run --group test pytest",
        ),
        uv_included_group=(
            {
                "pyproject.toml": build_pyproject(
                    more='[dependency-groups]\ntest = ["pytest"]\ndev = [{include-group = "test"}]'
                ),
                "uv.lock": "",
            },
            "python",
            "uv run pytest",
        ),
        poetry=(
            {"pyproject.toml": '[tool.poetry.group.dev.dependencies]\npytest = "*"'},
            "python",
            "poetry run pytest",
        ),
        pipenv=({"Pipfile": '[packages]\nfastapi = "*"\n[dev-packages]\npytest = "*"'}, "fastapi", "pipenv run pytest"),
        c_with_python_scripts=(
            {"Makefile": "test:\n\t$(MAKE) -C tests\n", "lib/a.c": "", "tests/test-a.py": UNITTEST},
            "generic",
            "make test",
        ),
        scripts_that_unittest_passes_over=({"setup.py": "", "tests/test-a.py": UNITTEST}, "python", None),
        functions_beside_classes=({"test_a.py": UNITTEST, "test_b.py": PYTEST}, "python", "python3 -m pytest"),
        old_suite_function=(
            {"test_a.py": UNITTEST + "def test_suite():\n    pass\n"},
            "python",
            "python3 -m unittest discover -v",
        ),
        nose2=({"requirements.txt": "nose2", "test_a.py": UNITTEST + PYTEST}, "python", "python3 -m nose2 -v"),
        nose=({"requirements.txt": "nose", "test_a.py": UNITTEST + PYTEST}, "python", None),
        python_by_make=({"setup.py": "", "Makefile": "test:\n\t./check.sh\n"}, "python", "make test"),
        pnpm=({"pnpm-lock.yaml": ""} | ASSETS, "node", "pnpm test"),
        yarn=({"yarn.lock": ""} | ASSETS, "node", "yarn test"),
        bun=({"bun.lock": ""} | ASSETS, "node", "bun run test"),
        package_manager_field=(
            {
                "package.json": build_package_json("jest", packageManager="yarn@4.1.0"),
                "pnpm-lock.yaml": "",
                "package-lock.json": "",
            },
            "node",
            "yarn test",
        ),
        node_test_files=({"package.json": "{}", "a.test.js": "import test from 'node:test'"}, "node", "node --test"),
        nextjs=({"package.json": build_package_json(dependencies={"next": "15"})}, "nextjs", None),
        next_plugin=(
            {"package.json": build_package_json("jest", ["next"], peerDependencies={"next": "*"})},
            "node",
            "npm test",
        ),
        pnpm_workspace=(
            {
                "package.json": "{}",
                "pnpm-workspace.yaml": "packages:\r\n  # all\r\n  - 'libs/*'\r\ncatalog:\r\n  a: 1\r\n",
                "libs/a/package.json": build_package_json("vitest"),
            },
            "node",
            "pnpm -r --no-bail run test",
        ),
        npm_workspace=(
            {
                "package.json": build_package_json(workspaces=["libs/*"]),
                "libs/a/package.json": build_package_json("jest"),
            },
            "node",
            "npm test --workspaces --if-present",
        ),
        workspace_with_a_placeholder=(
            {
                "package.json": build_package_json(workspaces=["libs/*"]),
                "libs/a/package.json": build_package_json("jest"),
                "libs/b/package.json": build_package_json("exit 1"),
            },
            "node",
            "(cd libs/a && npm test)",
        ),
        crate=({"Cargo.toml": CRATE}, "rust", "cargo test --no-fail-fast"),
        cargo_workspace=(
            {"Cargo.toml": CRATE + '[workspace]\nmembers = ["app"]', "app/Cargo.toml": CRATE},
            "rust",
            "cargo test --workspace --no-fail-fast",
        ),
        maven=({"pom.xml": build_pom(f"<!-- {BOOT} -->")}, "java", "mvn -B test"),
        maven_modules=(
            {"pom.xml": build_pom("<modules><module>app</module></modules>"), "app/pom.xml": build_pom(BOOT)},
            "spring-boot",
            "mvn -B test --fail-at-end",
        ),
        library_with_a_starter=(
            {
                "pom.xml": build_pom("<modules><module>lib-starter</module></modules>"),
                "lib-starter/pom.xml": build_pom(BOOT),
            },
            "java",
            "mvn -B test --fail-at-end",
        ),
        gradle=(
            {"build.gradle": "// id 'org.springframework.boot'\nplugins { id 'java' }", "gradlew": ""},
            "java",
            "bash ./gradlew cleanTest test --continue",
        ),
        gradle_catalog=(
            {
                "build.gradle.kts": "plugins { alias(libs.plugins.spring.boot) }",
                "gradle/libs.versions.toml": '[plugins]\nspring-boot = { id = "org.springframework.boot" }',
            },
            "spring-boot",
            "gradle cleanTest test --continue",
        ),
        make=({"makefile": "check: unit\nunit:\n\t./run\n"}, "generic", "make check"),
        make_without_tests=({"Makefile": ".PHONY: test\ntest := 1\ntest:\n\t@echo none yet\n"}, "generic", None),
        make_in_docker=({"Makefile": "test:\n\tdocker compose run app pytest\n"}, "generic", None),
        cmake=(
            {"CMakeLists.txt": 'option(LIB_BUILD_TESTS "Tests (slow)" OFF)\nENABLE_TESTING()'},
            "generic",
            "cmake -S . -B .ccl-build -DLIB_BUILD_TESTS=ON && cmake --build .ccl-build"
            " && ctest --test-dir .ccl-build --output-on-failure --no-tests=error",
        ),
        cmake_without_tests=({"CMakeLists.txt": "# enable_testing()"}, "generic", None),
        rake=({"Rakefile": "RSpec::Core::RakeTask.new(:spec)"}, "generic", "rake spec"),
    ),
)
def test_stack_and_test_command(profile, files, stack, test):
    found = profile(files)
    assert (found.stack, found.test) == (stack, test)


@pytest.mark.parametrize(
    ("scripts", "test"),
    [
        ({"test": 'echo "Error: no test specified" && exit 1'}, None),
        ({"test": "prettier --check ."}, None),
        ({"test": "npm run lint", "lint": "eslint ."}, None),
        ({"test": "run-s lint:*", "lint:js": "eslint .", "lint:types": "tsc"}, None),
        ({"test": "npm test"}, None),
        ({"test": "nodemon --exec mocha"}, None),
        ({"test": "xo && ava"}, "npm test"),
        ({"test": "jest -w 2"}, "npm test"),
        ({"test": "jest --watchAll"}, "jest"),
        ({"test": "vitest watch"}, "vitest"),
        ({"test": "NODE_ENV=test mocha -w 'test/**/*.js'"}, "NODE_ENV=test mocha 'test/**/*.js'"),
        ({"test": "npm run unit -- --watch", "unit": "node --test"}, "node --test"),
        ({"test": "jest --watch", "test:ci": "jest --ci"}, "npm run test:ci"),
        ({"pretest": "eslint --fix .", "test": "jest -u"}, "jest"),
        ({"test": "ng test"}, "npm test -- --watch=false"),
    ],
)
def test_test_scripts(profile, scripts, test):
    assert profile({"package.json": build_package_json(scripts=scripts)}).test == test


@pytest.mark.parametrize(
    ("manifest", "build", "lint"),
    [
        (
            build_package_json(dev=["eslint"], scripts={"build": "tsc", "lint": "eslint ."}),
            "npm run build",
            "npm run lint",
        ),
        (build_package_json(dev=["eslint"], scripts={"build": "tsc --watch", "lint": "eslint --fix ."}), None, None),
        (build_package_json(scripts={"build": "tsc", "postbuild": "npm publish", "lint": "eslint ."}), None, None),
    ],
)
def test_gates_end_rewrite_nothing_and_have_their_tool(profile, manifest, build, lint):
    found = profile({"package.json": manifest})
    assert (found.build, found.lint) == (build, lint)


PIP = "python3 -m venv .venv && .venv/bin/python -m pip install "


@pytest.mark.parametrize(
    ("files", "setup"),
    name_rows(
        no_dependencies_yet=({"package.json": build_package_json("node --test")}, "npm install --no-package-lock"),
        unlocked=(ASSETS, "npm install --no-package-lock"),
        locked=({"package-lock.json": ""} | ASSETS, "npm ci"),
        undeclared_runner=({"requirements.txt": "flask", "test_a.py": PYTEST}, PIP + "-r requirements.txt pytest"),
        development_file=(
            {"requirements.txt": "flask", "requirements-dev.txt": "pytest", "app.py": ""},
            PIP + "-r requirements-dev.txt -r requirements.txt",
        ),
        extra=({"setup.py": "setup(extras_require={'docs': ['sphinx'], 'test': ['pytest']})"}, PIP + "-e '.[test]'"),
        hatch=(
            {
                "pyproject.toml": build_pyproject(
                    more='[build-system]\n[tool.hatch.envs.default]\ndependencies = ["pytest", "httpx"]'
                )
            },
            PIP + "-e . pytest httpx",
        ),
        tox=(
            {
                "setup.py": "",
                "tox.ini": "[testenv]\ndeps =\n  old,older: a<2\n  -r{toxinidir}/ci.pip",
                "ci.pip": "pytz",
            },
            PIP + "-e . pytz",
        ),
        optional_group=(
            {"pyproject.toml": '[tool.poetry.group.qa]\noptional = true\ndependencies = {pytest = "*"}'},
            "poetry install --with qa",
        ),
    ),
)
def test_setup(profile, files, setup):
    assert profile(files).setup == setup


@pytest.mark.parametrize(
    ("before", "after"),
    name_rows(
        no_manifest=({}, {"requirements.txt": "six<2\n"}),
        empty_requirements=({"requirements.txt": ""}, {"requirements.txt": "six<2\n"}),
        application=({"pyproject.toml": build_pyproject("flask")}, {"pyproject.toml": build_pyproject("six<2")}),
    ),
)
def test_setup_installs_a_dependency_that_is_declared_later(profile, project, before, after):
    setup = profile({"test_a.py": UNITTEST} | before).setup
    # In place of a real environment, one whose pip prints the list that it is given.
    project.write(after | {".venv/bin/python": '#!/bin/bash\ncat "${@: -1}"\n'})
    (project.root / ".venv/bin/python").chmod(0o755)

    assert project.call("bash", "-c", setup.replace("python3 -m venv .venv", "true")).stdout == "six<2\n"


@pytest.mark.parametrize(
    ("files", "formatters"),
    name_rows(
        no_prettier=(ASSETS, []),
        nextjs=(
            {"package.json": build_package_json(dev=["prettier", "eslint"], dependencies={"next": "15"})},
            ["node_modules/.bin/eslint --fix", "node_modules/.bin/prettier --write"],
        ),
        django=(
            {"pyproject.toml": build_pyproject("django", "ruff", "djlint")},
            ["djlint --reformat --quiet", "ruff format --force-exclude"],
        ),
        ruff_only_lints=({"pyproject.toml": build_pyproject("ruff", "black")}, ["black --quiet"]),
        plain_java=({"pom.xml": build_pom()}, []),
        spotless=({"build.gradle": "spotless { java { googleJavaFormat() } }"}, ["google-java-format --replace"]),
    ),
)
def test_formatters_are_the_projects_own(profile, files, formatters):
    assert [formatter.command for formatter in profile(files).formatters] == formatters


def test_the_wrapper_is_used(profile, project):
    project.write({"mvnw": ""}).root.joinpath("mvnw").chmod(0o755)
    found = profile({"pom.xml": build_pom(BOOT)})
    assert (found.test, found.stop_check) == ("./mvnw -B test", "./mvnw -B -q compile")


def test_pip_is_allowed_only_in_the_projects_own_environment(profile):
    assert "pip install" not in profile({"test_a.py": PYTEST}).commands
    assert {"pip install", "pytest", "python -m pytest"} <= set(profile({".venv/pyvenv.cfg": ""}).commands)


def test_typescript_rules_need_typescript(profile):
    assert profile(ASSETS).rules == {}
    assert (
        profile({"tsconfig.json": "{}"})
        .rules["typescript.md"]
        .startswith('---\npaths:\n  - "**/*.{ts,tsx,mts,cts}"\n---\n')
    )


def test_caches_are_anchored_to_each_module(profile):
    found = profile({"settings.gradle": "", "core/build.gradle": ""})
    assert [path for path in found.paths["caches"] if "build" in path] == ["/build/", "/core/build/"]


def test_a_makefile_is_test_config_only_where_the_gate_uses_it(profile):
    assert "Makefile" in profile({"Makefile": "test:\n\tnpm test\n"}).paths["test-config"]
    assert "Makefile" not in profile(ASSETS).paths.get("test-config", [])


def test_parts_keep_their_directories(profile):
    found = profile(
        {
            "package.json": build_package_json(dev=["husky"]),
            "backend/manage.py": MANAGE,
            "frontend/package.json": build_package_json("vitest", ["prettier"], {"build": "vite build"}),
        }
    )
    assert found.stack == "django"
    assert found.build == "(cd frontend && npm run build)"
    assert found.results == ["pytest", "unittest", "node"]
    assert [formatter.dir for formatter in found.formatters] == ["frontend"]
    assert "backend/.venv/bin" in found.bin_dirs
    assert '"backend/**/*.py"' in found.rules["django.md"]


@pytest.mark.parametrize(("first", "second"), [(0, 0), (1, 0), (0, 1)])
def test_every_part_is_tested_and_any_failure_counts(profile, project, first, second):
    directories = {"-it's $(a) b": first, "zé": second}
    files = {f"{name}/Makefile": f"test:\n\ttouch ran; exit {status}\n" for name, status in directories.items()}
    gate = profile(files | {f"{name}/Gemfile": "" for name in directories}).test
    assert project.call("bash", "-c", gate).returncode == first + second
    assert len(list(project.root.glob("*/ran"))) == 2


def test_two_environments_do_not_share_a_path(profile):
    found = profile(
        {
            "api/requirements.txt": "pytest",
            "worker/requirements.txt": "pytest",
            "api/test_a.py": "",
            "worker/test_a.py": "",
        }
    )
    assert '(cd worker && export PATH="$PWD"/.venv/bin:"$PWD"/venv/bin:"$PATH" && python3 -m pytest)' in found.test


def test_examples_ignored_directories_and_other_repositories_are_no_parts(profile):
    directories = ("examples/one", "node_modules/x", "scratch", "submodule", "real")
    files = {f"{name}/package.json": build_package_json("jest") for name in directories}
    assert profile(files | {".gitignore": "scratch/", "submodule/.git": ""}).test == "(cd real && npm test)"


def test_a_tested_project_takes_in_its_other_half_but_not_its_bindings(profile):
    found = profile(
        GO | {"web/package.json": build_package_json("jest"), "bindings/package.json": build_package_json("jest")}
    )
    assert (found.stack, found.test) == (
        "go",
        "failed=0; go test ./... || failed=1; (cd web && npm test) || failed=1; [ $failed = 0 ]",
    )


@pytest.mark.parametrize(
    ("stack", "test"), [("node", "npm test"), ("nextjs", "npm test"), ("generic", "go test ./...")]
)
def test_a_forced_stack_still_has_its_commands_detected(profile, stack, test):
    found = profile(GO | ASSETS, stack)
    assert (found.stack, found.test) == (stack, test)


def test_forcing_the_detected_stack_changes_nothing(profile):
    assert profile(GO | ASSETS, "go") == profile({})


def test_reasons_give_the_evidence(profile):
    assert profile({"package.json": build_package_json("prettier -c ."), "yarn.lock": ""}).reasons == [
        "node: found package.json",
        "no tests: the test script of package.json runs no tests",
        "yarn: found yarn.lock",
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("package.json", '{"scripts": {,}}'),
        ("pyproject.toml", "[project"),
        ("setup.py", "print 'two'"),
        ("Cargo.toml", "= 1"),
        ("pom.xml", "<project>"),
        ("requirements.txt", "django".encode("utf-16")),
    ],
)
def test_a_broken_manifest_is_named(profile, name, content):
    assert profile({name: content}).reasons[-1].startswith(f"{name} cannot be read")


@pytest.mark.parametrize("odd", ["[]", "1", '"x"', "[1, {}]", '["/", "../*", "{", "**"]'])
def test_values_of_the_wrong_type_are_passed_over(profile, odd):
    fields = ("scripts", "dependencies", "workspaces", "packageManager")
    files = {
        "package.json": "{" + ",".join(f'"{field}": {odd}' for field in fields) + "}",
        "pyproject.toml": f"tool = {odd}\ndependency-groups = {odd}\nproject.dependencies = {odd}",
    }
    assert profile(files).test is None


def test_a_big_tree_is_not_walked(profile, project, monkeypatch):
    for number in range(2000):
        (project.root / f"d{number % 50}/e{number}").mkdir(parents=True)
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(path) or scandir(path))
    assert profile({"z/package.json": build_package_json("jest")}).test == "(cd z && npm test)"
    assert len(listed) < 700
