/*
 * spectrum.h: a center as a spectrum.
 */
#ifndef RINGKM_VIEW_SPECTRUM_H
#define RINGKM_VIEW_SPECTRUM_H

#include "view/scene.h"

#pragma GCC visibility push(hidden)

/* Shows the first so many elements, which must be all of them under split_at. */
void draw_spectrum(StringInfo svg, const Scene *scene, Box frame, const double *center,
                   int elements);

/* Markup for the axis along the elements. */
const char *element_title(const Scene *scene);

/* A picture with the axes in which the report's script draws the center that is selected. */
void draw_spectrum_frame(StringInfo svg, Scene *scene);

#pragma GCC visibility pop

#endif
