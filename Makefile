BUILD ?= build
CFLAGS ?= -O2 -g
PACKAGES = sqlite3 libprotobuf-c libmicrohttpd libisal
WARNINGS = -Wall -Wextra -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wformat=2
ALL_CFLAGS = -std=c11 -D_GNU_SOURCE -pthread -I. -I$(BUILD) $(WARNINGS) $(shell pkg-config --cflags $(PACKAGES)) $(CFLAGS)
LIBS = -pthread $(shell pkg-config --libs $(PACKAGES)) -lm

GENERATED = $(patsubst %.proto,$(BUILD)/%.pb-c.c,$(wildcard proto/*.proto))
LIBRARY_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard analyzer/*/*.c http/*/*.c)) $(GENERATED:.c=.o)
CLI_OBJECTS = $(patsubst %.c,$(BUILD)/%.o,$(wildcard cli/*.c))

$(BUILD)/contrail: $(CLI_OBJECTS) $(BUILD)/libcontrail.a
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(LIBS)

$(BUILD)/libcontrail.a: $(LIBRARY_OBJECTS)
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/proto/%.pb-c.c: proto/%.proto
	@mkdir -p $(@D)
	protoc-c --c_out=$(BUILD) $<

$(BUILD)/proto/%.o: $(BUILD)/proto/%.c
	$(CC) -I$(BUILD) $(CFLAGS) -c -o $@ $<

$(BUILD)/%.o: %.c | $(GENERATED)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

.SECONDARY:
-include $(LIBRARY_OBJECTS:.o=.d) $(CLI_OBJECTS:.o=.d)
