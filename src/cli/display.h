/* A thread that shows progress: bars on a terminal, and a plain line now and then elsewhere. */
#pragma once

#include <stdbool.h>

struct display;

struct display *display_start(bool terminal);
void display_stop(struct display *display); /* Accepts NULL. */
