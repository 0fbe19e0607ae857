/*
 * tenant.c: finds a memory context's state in a list, which is as short as statements nest deep.
 */
#include "postgres.h"

#include "pg/tenant.h"

static void leave(void *argument)
{
    Tenant *tenant = argument;

    if (tenant->tenancy->before_leaving != NULL)
        tenant->tenancy->before_leaving(tenant);
    dlist_delete(&tenant->link);
}

Tenant *tenant_in(Tenancy *tenancy, MemoryContext memory)
{
    Tenant *tenant;
    dlist_iter iterator;

    dlist_foreach(iterator, &tenancy->tenants)
    {
        tenant = dlist_container(Tenant, link, iterator.cur);
        if (tenant->memory == memory)
            return tenant;
    }

    tenant = MemoryContextAllocZero(memory, tenancy->size);
    *tenant = (Tenant){tenancy, memory, .on_reset = {leave, tenant}};
    MemoryContextRegisterResetCallback(memory, &tenant->on_reset);
    dlist_push_head(&tenancy->tenants, &tenant->link);
    return tenant;
}
