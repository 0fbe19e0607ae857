/*
 * xlocale.h: for servers that were built against a glibc before 2.26, as conda-forge's are.
 *
 * Their headers include this one, whose contents glibc has since moved. The system's own wins.
 */
#include <locale.h>
