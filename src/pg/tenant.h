/*
 * tenant.h: state of which a memory context has at most one, and that ends with it.
 */
#ifndef RINGKM_PG_TENANT_H
#define RINGKM_PG_TENANT_H

#include "lib/ilist.h"

#pragma GCC visibility push(hidden)

/* The first member of such a state. */
typedef struct Tenant {
    const struct Tenancy *tenancy;
    MemoryContext memory;
    MemoryContextCallback on_reset;
    dlist_node link;
} Tenant;

/* One kind of state. */
typedef struct Tenancy {
    size_t size;
    void (*before_leaving)(Tenant *tenant); /* or NULL */
    dlist_head tenants;                     /* starts zeroed */
} Tenancy;

/* The memory's state. A new one is zeroed, but for its Tenant. */
Tenant *tenant_in(Tenancy *tenancy, MemoryContext memory);

#pragma GCC visibility pop

#endif
