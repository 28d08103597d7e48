# `make` builds build/contrail and installs no system package. `make help` lists the other targets.
BUILD ?= build
PREFIX ?= /usr/local
LOGDIR ?= tests/fixtures/jax_cpu

# A target that installs libraries builds in a second make, which sees them. That one uses every core unless -j is given.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell getconf _NPROCESSORS_ONLN))
MAKEFLAGS += --no-print-directory --no-builtin-rules
.DELETE_ON_ERROR:

.PHONY: all help install uninstall run clean
all: $(BUILD)/contrail ## Build build/contrail

include mk/build.mk mk/python.mk mk/test.mk mk/package.mk mk/lint.mk

run: ## Install what is missing, build, and serve the sample or LOGDIR=...; ARGS=... go to `contrail serve`
	@scripts/packages.sh install build
	@$(MAKE) $(JOBS) all
	$(BUILD)/contrail serve "$(patsubst ~/%,$(HOME)/%,$(LOGDIR))" $(ARGS)

install: $(BUILD)/contrail ## Copy the binary to DESTDIR/PREFIX/bin
	install -d "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 $< "$(DESTDIR)$(PREFIX)/bin/contrail"

uninstall: ## Remove it from there
	rm -f "$(DESTDIR)$(PREFIX)/bin/contrail"

clean: ## Remove everything built or downloaded
	rm -rf $(BUILD) web/node_modules

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
