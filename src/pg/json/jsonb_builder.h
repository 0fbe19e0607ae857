/*
 * jsonb_builder.h: builds a jsonb value in one pass, for the JSON writer.
 *
 * jsonb_in and pushJsonbValue first build a tree of about eight times the value's size, and answer
 * no interrupt. This writes the stored form directly, as utils/jsonb.h lays it out.
 */
#ifndef RINGKM_PG_JSONB_BUILDER_H
#define RINGKM_PG_JSONB_BUILDER_H

#include "pg/json/json.h"

#pragma GCC visibility push(hidden)

/* With only_measures, it keeps nothing and just refuses a value that is certainly too large. */
JsonbBuilder *jsonb_builder_create(bool only_measures);

/* A key is NULL inside an array and at the top. It must be unique, and outlast its object. */
void jsonb_add_null(JsonbBuilder *builder, const char *key);
void jsonb_add_bool(JsonbBuilder *builder, const char *key, bool value);
void jsonb_add_integer(JsonbBuilder *builder, const char *key, int64 value);
void jsonb_add_double(JsonbBuilder *builder, const char *key, double value);
void jsonb_add_string(JsonbBuilder *builder, const char *key, const char *value);

void jsonb_open(JsonbBuilder *builder, const char *key);
void jsonb_close_array(JsonbBuilder *builder);
void jsonb_close_object(JsonbBuilder *builder);

Jsonb *jsonb_builder_finish(JsonbBuilder *builder);

#pragma GCC visibility pop

#endif
