/* pile_stages.h: the steps of pile_finish, each in a file of its own. */
#pragma once

#include "analyzer/ingest/pile.h"

#define NOT_PLACED UINT32_MAX

/* Stores the arguments that pile_add_slice holds. */
bool pile_store_copies(Pile *pile, Error *err);

/* Turns times into picoseconds from a common origin, pairs begins with ends, and sorts. See Dialect.is_brief. */
bool pile_settle(Pile *pile, bool is_brief, Error *err);

/* Gives the placed processes and tracks their order on a timeline. */
bool pile_order_tracks(Pile *pile, Error *err);

/* These add the links between events, whose tracks have their ids. The first also leaves each flow's phase and id in
 * its slices, and the second only reads the pile. */
bool pile_link_flows(Pile *pile, Error *err);
bool pile_link_launches(const Pile *pile, Error *err);
