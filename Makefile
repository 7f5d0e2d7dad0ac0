# A thin front for the CMake presets and the scripts. Plain `cmake` works too.
#
#   make test PYTEST_ARGS='-k verify -x'     make bench BENCH_ARGS='decode --scale 0.1'

TOOLS := $(or $(DBWEIR_TOOLS),$(or $(XDG_CACHE_HOME),$(HOME)/.cache)/dbweir-dev)
VENV := $(TOOLS)/venv/bin
CHECKERS := $(TOOLS)/script_checkers/node_modules
C_FILES = $(shell find $(wildcard src tests include logmsg examples bench) -name '*.[ch]' -o -name '*.cpp')
SHELL_FILES = .ci/run $(wildcard scripts/*.sh scripts/setup.d/*.sh bench/*.sh packaging/deb/p*)

# One more than there are cores, since a test spends much of its time waiting.
TEST_PROCESSES = $(shell n=$$(nproc); echo $$((n < 4 ? n + 1 : 4)))

preset = cmake --preset $(1) --log-level=WARNING && cmake --build --preset $(1)

.PHONY: all setup demo test test-wide test-peers test-threads coverage fuzz lint format bench torture steady package
.NOTPARALLEL:

all:
	$(call preset,release)

setup:
	@scripts/setup.sh

demo:
	@scripts/setup.sh demo
	$(call preset,release) --target dbweir
	@"$(VENV)/python" scripts/demo.py

test:
	@scripts/setup.sh test
	$(call preset,asan)
	ctest --preset asan -j "$$(nproc)"
	"$(VENV)/python" -m pytest -n $(TEST_PROCESSES) --dist worksteal -m "not peers" $(PYTEST_ARGS)

test-wide:
	DBWEIR_TEST_SERVERS=all $(MAKE) test

test-peers:
	@scripts/setup.sh test peers
	$(call preset,asan)
	"$(VENV)/python" -m pytest -m peers $(PYTEST_ARGS)

test-threads:
	@scripts/setup.sh test
	cmake --preset tsan --log-level=WARNING && cmake --build --preset tsan --target dbweir
	DBWEIR=build/tsan/dbweir "$(VENV)/python" -m pytest $(PYTEST_ARGS) \
	    $(addprefix tests/e2e/test_,parallel.py two_way.py job_store.py steering.py)

coverage:
	@scripts/setup.sh test fuzz
	$(call preset,coverage)
	rm -rf build/coverage/counts
	ctest --test-dir build/coverage -j "$$(nproc)"
	DBWEIR=build/coverage/dbweir "$(VENV)/python" -m pytest -n $(TEST_PROCESSES) --dist worksteal \
	    -m "not peers" $(PYTEST_ARGS)
	scripts/coverage.sh build/coverage

fuzz:
	@scripts/setup.sh fuzz
	$(call preset,fuzz)
	@PYTHONPATH=scripts:tests/e2e "$(VENV)/python" tests/fuzz/run.py $(FUZZ_ARGS)

lint:
	@scripts/setup.sh lint
	@echo clang-format; clang-format --dry-run --Werror $(C_FILES)
	"$(VENV)/python" scripts/check_layers.py
	"$(VENV)/ruff" check
	"$(VENV)/ruff" format --check
	"$(VENV)/mypy"
	shellcheck $(SHELL_FILES)
	"$(CHECKERS)/.bin/tsc" -p tests/console
	NODE_PATH="$(CHECKERS)" "$(CHECKERS)/.bin/eslint" -c tests/console/eslint.config.cjs src/web/console
	cmake --preset asan --log-level=WARNING
	find src $(wildcard logmsg/src) -name '*.c' -o -name '*.cpp' | \
	    xargs -n 1 -P "$$(nproc)" clang-tidy --quiet -p build/asan --extra-arg=-fno-caret-diagnostics

format:
	@scripts/setup.sh lint
	@echo clang-format; clang-format -i $(C_FILES)
	"$(VENV)/ruff" check --select I --fix
	"$(VENV)/ruff" format

bench:
	@scripts/setup.sh bench
	$(call preset,release)
	@PYTHONPATH=scripts "$(VENV)/python" bench/run.py $(BENCH_ARGS)

torture steady:
	@scripts/setup.sh test
	$(call preset,release) --target dbweir oracle_simulator
	@DBWEIR="$${DBWEIR:-build/dbweir}" PYTHONPATH=scripts:tests:tests/e2e \
	    "$(VENV)/python" -m $(if $(filter steady,$@),torture.steady,torture) $(TORTURE_ARGS)

package:
	@scripts/setup.sh package
	$(call preset,release)
	cd build && cpack
