# Python serves only the tests. $(VENVS)/NAME is a virtual environment that holds requirements/NAME.txt.
PYTHON ?= python3
VENVS ?= $(BUILD)/venv
export CONTRAIL_VENVS := $(abspath $(VENVS))

DEV_BIN := $(VENVS)/dev/bin
DEV_VENV := $(VENVS)/dev/installed.txt
PEER_VENVS := $(foreach name,xprof xprof-rs jax tensorflow,$(VENVS)/$(name)/installed.txt)

$(VENVS)/%/installed.txt: requirements/%.txt
	@cmp -s $< $@ || { echo 'install $< in $(@D)' && $(PYTHON) -m venv $(@D) && \
		$(@D)/bin/python -m pip install --quiet --disable-pip-version-check -r $<; }
	@cp $< $@
