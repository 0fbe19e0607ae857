/*
 * assets.h: the report's fixed parts, which view.mk makes from this folder's files. All are ASCII.
 */
#ifndef RINGKM_VIEW_ASSETS_H
#define RINGKM_VIEW_ASSETS_H

#pragma GCC visibility push(hidden)

extern const char page_template[];
extern const char page_style[];
extern const char page_script[];

#pragma GCC visibility pop

#endif
