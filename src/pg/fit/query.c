/*
 * query.c: checking a user's query, and taking its rows straight from the executor.
 *
 * A receiver sees each row where it lies, in its buffer; a cursor would copy it first.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/plancache.h"

#include "pg/fit/matview.h"
#include "pg/fit/query.h"
#include "pg/receiver.h"

#define QUERY_HINT "Write it as SELECT key, vector FROM ..."

typedef struct Receiver {
    DestReceiver base;
    Oid key_type;
    Oid widened_type; /* smallint or integer, if keys of that type become bigint */
    Reader *reader;
    RowHandler handler;
    void *argument;
    MemoryContext caller_memory;
    MemoryContext row_memory;
} Receiver;

/* NULL if the plan is anything else. */
static Query *read_only_select(SPIPlanPtr plan)
{
    List *statements = SPI_plan_get_plan_sources(plan);

    if (list_length(statements) != 1)
        return NULL;

    const CachedPlanSource *statement = linitial(statements);

    if (list_length(statement->query_list) != 1)
        return NULL;

    Query *query = linitial_node(Query, statement->query_list);

    if (query->commandType != CMD_SELECT || query->hasModifyingCTE || query->hasForUpdate)
        return NULL;
    return query;
}

static void check_key_type(Receiver *receiver, Oid type)
{
    Oid base_type = getBaseType(type);

    if (receiver->key_type == INT8OID && (base_type == INT2OID || base_type == INT4OID))
        receiver->widened_type = base_type;
    else if (!IsBinaryCoercible(type, receiver->key_type))
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("the query's key has type %s, not %s", format_type_be(type),
                       format_type_be(receiver->key_type)),
                errhint("Pass NULL::%s as the first argument, before the query.",
                        format_type_be(type)));
}

static void start_rows(DestReceiver *self, int operation, TupleDesc columns)
{
    Receiver *receiver = (Receiver *)self;

    if (columns->natts != 2)
        ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
                errmsg("the query must return 2 columns, not %d", columns->natts),
                errhint(QUERY_HINT));
    check_key_type(receiver, TupleDescAttr(columns, 0)->atttypid);

    MemoryContext executor = MemoryContextSwitchTo(receiver->caller_memory);

    reader_init(receiver->reader, TupleDescAttr(columns, 1)->atttypid);
    MemoryContextSwitchTo(executor);
}

static bool receive_row(TupleTableSlot *slot, DestReceiver *self)
{
    const Receiver *receiver = (const Receiver *)self;

    slot_getallattrs(slot);

    MemoryContext executor = MemoryContextSwitchTo(receiver->row_memory);
    NullableDatum key = {slot->tts_values[0], slot->tts_isnull[0]};
    NullableDatum vector = {slot->tts_values[1], slot->tts_isnull[1]};

    if (receiver->widened_type == INT2OID)
        key.value = Int64GetDatum(DatumGetInt16(key.value));
    else if (receiver->widened_type == INT4OID)
        key.value = Int64GetDatum(DatumGetInt32(key.value));
    receiver->handler(receiver->argument, key, vector);

    MemoryContextSwitchTo(executor);
    MemoryContextReset(receiver->row_memory);
    return true;
}

void query_scan(const char *query, Oid key_type, Reader *reader, RowHandler handler, void *argument)
{
    Receiver receiver = {.base = ROW_RECEIVER(start_rows, receive_row),
                         .key_type = key_type,
                         .reader = reader,
                         .handler = handler,
                         .argument = argument,
                         .caller_memory = CurrentMemoryContext};
    RestorePath path;

    matview_enter_path(&path);
    SPI_connect();
    receiver.row_memory =
        AllocSetContextCreate(CurrentMemoryContext, "ringkm row", ALLOCSET_DEFAULT_SIZES);

    SPIPlanPtr plan = SPI_prepare_cursor(query, 0, NULL, CURSOR_OPT_PARALLEL_OK);

    if (plan == NULL)
        elog(ERROR, "could not prepare the query: %s", SPI_result_code_string(SPI_result));

    Query *select = read_only_select(plan);

    if (select == NULL)
        ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
                errmsg("the query must be one read-only SELECT"), errhint(QUERY_HINT));
    matview_check_query(select);

    int status = SPI_execute_plan_extended(
        plan, &(SPIExecuteOptions){.read_only = true, .dest = &receiver.base});

    if (status != SPI_OK_SELECT)
        elog(ERROR, "could not run the query: %s", SPI_result_code_string(status));
    SPI_finish();
    matview_leave_path(&path);
}
