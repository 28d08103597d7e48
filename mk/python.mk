# $(VENVS)/NAME is a virtual environment that holds requirements/NAME.txt, for the tests or for building the wheel.
PYTHON ?= python3
VENVS ?= $(BUILD)/venv
export CONTRAIL_VENVS := $(abspath $(VENVS))

DEV_BIN := $(VENVS)/dev/bin
venvs = $(patsubst %,$(VENVS)/%/installed.txt,$(1))
DEV_VENV := $(call venvs,dev)

$(VENVS)/%/installed.txt: requirements/%.txt
	@cmp -s $< $@ || { echo 'install $< in $(@D)' && $(PYTHON) -m venv $(@D) && \
		$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $<; }
	@cp $< $@
