/* announce.h: tells the user where a server that has just started is, and how to reach it from elsewhere. */
#pragma once

#include "http/server/server.h"

/* The URL is the only line on stdout, and comes last: whoever waits for it then has the notes too. */
bool announce_server(const Server *server, const ServerOptions *options, Error *err);
