/* Any string as a literal of the dump formats. Bytes that are not UTF-8 become U+FFFD. */
#pragma once

#include "support/text.h"

/* Bare if it is a plain word that YAML takes for text; else in double quotes. */
void text_add_yaml(Text *text, const char *string);

/* For use between double quotes in a DOT label. A line feed breaks the line. */
void text_add_dot(Text *text, const char *string);
