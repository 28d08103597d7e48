# The wheel, and the tests of everything that pip installs.
DIST := $(BUILD)/dist
WHEEL_BIN := $(abspath $(VENVS)/wheel/bin)
VERSION = $(shell $(OUT)/contrail --version | cut -d ' ' -f 2)
# A minimal Debian with Python and no development package. Only root can make or enter one.
BARE_ROOT ?= $(if $(filter 0,$(shell id -u)),$(BUILD)/bare)

.PHONY: wheel test-package run-wheel run-package

wheel: ## Build a wheel that carries its C libraries, in build/dist
	@scripts/packages.sh install build python
	@$(MAKE) $(JOBS) run-wheel

test-package: wheel ## Test the ways to install with pip, and the plugin in a real TensorBoard
	@scripts/packages.sh install test $(if $(BARE_ROOT),bare)
	@$(MAKE) $(JOBS) $(call venvs,dev tensorboard xprof) $(if $(BARE_ROOT),$(BARE_ROOT)/made)
	@$(MAKE) run-package

# auditwheel appends --lib-sdir to the distribution's name. This one leads into the wheel's data, so the libraries are
# installed in PREFIX/libexec/contrail: a fixed path from the binary, which site-packages is not.
run-wheel: $(OUT)/contrail $(call venvs,wheel)
	@rm -rf $(DIST)
	$(WHEEL_BIN)/python -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir $(DIST)/plain .
	PATH="$(WHEEL_BIN):$$PATH" auditwheel repair --lib-sdir=-$(VERSION).data/data/libexec/contrail \
		--wheel-dir $(DIST) $(DIST)/plain/*.whl
	@rm -r $(DIST)/plain
	$(WHEEL_BIN)/python python/add_licenses.py $(DIST)/*.whl

run-package: $(DEV_VENV)
	CONTRAIL_DIST=$(abspath $(DIST)) CONTRAIL_BARE_ROOT=$(abspath $(BARE_ROOT)) \
		CONTRAIL_BINARY=$(abspath $(OUT)/contrail) $(PYTEST) tests/package

$(BARE_ROOT)/made:
	debootstrap --variant=minbase --include=python3-venv bookworm $(@D) >/dev/null
	@touch $@
