/*
 * conversions.h: the errors for types that are no vector or no number, with a way to convert each.
 */
#ifndef RINGKM_PG_CONVERSIONS_H
#define RINGKM_PG_CONVERSIONS_H

#pragma GCC visibility push(hidden)

[[noreturn]] void reject_vector_type(Oid type);

/* position counts from 0. name is NULL in an anonymous row, and type may be InvalidOid. */
[[noreturn]] void reject_field_type(int position, const char *name, Oid type);

/* Raises an error if an untyped literal is a list in square brackets, and so no array. */
void check_literal(const char *text);

/* The type's name if it belongs to the extension, or else "". Anyone can give a type any name. */
const char *type_name_in_extension(Oid type, const char *extension);

#pragma GCC visibility pop

#endif
