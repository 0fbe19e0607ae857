/*
 * numeric.h: converting a numeric to double precision, mostly without PostgreSQL's detour by text.
 */
#ifndef RINGKM_PG_NUMERIC_H
#define RINGKM_PG_NUMERIC_H

#pragma GCC visibility push(hidden)

/* Rounds as a cast does. Overflow gives infinity, which makes a row invalid, not the statement. */
double numeric_value(Datum number);

/* The same for the data of an aligned array. */
void numeric_values(const char *elements, int count, double *values);

#pragma GCC visibility pop

#endif
