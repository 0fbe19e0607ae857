/*
 * notice.c: remembering which notices the running statement has given.
 *
 * A statement is known by its portal, which the statements in its functions share. The time at
 * which it started would not do: all the statements of one query string have the same.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "utils/memutils.h"

#include "pg/notice.h"

typedef struct Statement {
    MemoryContext memory;
    uint32 given; /* a bit for each Notice */
    MemoryContextCallback on_reset;
    dlist_node link;
} Statement;

static dlist_head statements = DLIST_STATIC_INIT(statements);

static void forget_statement(void *statement)
{
    dlist_delete(&((Statement *)statement)->link);
}

static Statement *running_statement(void)
{
    MemoryContext memory = PortalContext != NULL ? PortalContext : TopTransactionContext;
    Statement *statement;
    dlist_iter iterator;

    dlist_foreach(iterator, &statements)
    {
        statement = dlist_container(Statement, link, iterator.cur);
        if (statement->memory == memory)
            return statement;
    }

    statement = MemoryContextAlloc(memory, sizeof(Statement));
    *statement = (Statement){.memory = memory, .on_reset = {forget_statement, statement}};
    MemoryContextRegisterResetCallback(memory, &statement->on_reset);
    dlist_push_head(&statements, &statement->link);
    return statement;
}

bool notice_is_due(Notice notice)
{
    Statement *statement = running_statement();
    bool due = (statement->given & (1U << notice)) == 0;

    statement->given |= 1U << notice;
    return due;
}
