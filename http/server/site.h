/* site.h: what all requests share. */
#pragma once

#include <stdatomic.h>

#include "analyzer/store/cache.h"
#include "http/grpc/client.h"

typedef struct Captures Captures;
typedef struct Prebuilder Prebuilder;

/* What the user chose. */
typedef struct {
    const char *logdir;               /* Or NULL, for no runs. */
    const char *const *allowed_paths; /* Further folders that a request may name, as real paths. Ends with NULL. */
    const char *xprof_ui;             /* The folder of XProf's frontend, or NULL. */
    const GrpcAddress *master;        /* The ProfileAnalysis service that reads trace tables, or NULL. */
    const char *version;
    /* These three are passed on to XProf's frontend. Hiding the button also turns its route off. */
    const char *src_prefix; /* Or NULL. */
    bool hide_capture_profile_button, enable_tab_name_label;
} SiteSettings;

typedef struct {
    SiteSettings settings;
    Cache *cache;
    Prebuilder *prebuilder;
    Captures *captures;
    atomic_bool stopping;
    /* Told of failures that come too late for the client to hear their reason. */
    void (*warn)(const char *message);
} Site;
