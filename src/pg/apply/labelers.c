/*
 * labelers.c: the cache of labelers, by their models' digests.
 *
 * It lasts for the transaction and serves all its calls, so that ringkm_assign and ringkm_distance
 * share a labeler, and a run of one-row statements prepares it once.
 */
#include "postgres.h"

#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "pg/apply/labelers.h"
#include "pg/host.h"
#include "pg/job.h"
#include "pg/model/digest.h"

/* The cache keeps as many labelers as fit in this, and the latest few whatever their size. */
#define CACHE_BYTES ((size_t)32 << 20)
#define LATEST_FEW 4

/* Each lies in a memory context of its own. */
typedef struct Entry {
    ModelDigest digest;
    Labeler labeler;
    RkOptions options;
    Job job;
    dlist_node link;
} Entry;

typedef struct Slot {
    ModelDigest digest;
    Entry *entry;
} Slot;

typedef struct Cache {
    HTAB *slots;
    dlist_head entries; /* the last one used comes first */
    MemoryContextCallback on_reset;
} Cache;

static Cache *cache;

static void forget_cache(void *unused)
{
    cache = NULL;
}

static void create_cache(void)
{
    HASHCTL layout = {
        .keysize = sizeof(ModelDigest), .entrysize = sizeof(Slot), .hcxt = TopTransactionContext};
    Cache *created = MemoryContextAllocZero(TopTransactionContext, sizeof(Cache));

    created->slots =
        hash_create("ringkm labelers", 16, &layout, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    dlist_init(&created->entries);
    created->on_reset.func = forget_cache;
    MemoryContextRegisterResetCallback(TopTransactionContext, &created->on_reset);
    cache = created;
}

static void evict(Entry *entry)
{
    hash_search(cache->slots, &entry->digest, HASH_REMOVE, NULL);
    dlist_delete(&entry->link);
    MemoryContextDelete(GetMemoryChunkContext(entry));
}

static void make_room(const RkModel *model)
{
    size_t wanted = rk_labeler_bytes(model);

    labeler_host.simd = fit_host.simd;
    labeler_host.memory_limit = fit_host.memory_limit;

    while (!dlist_is_empty(&cache->entries) && (wanted > rk_working_room(&labeler_host) ||
                                                (labeler_host.ledger.held > CACHE_BYTES &&
                                                 hash_get_num_entries(cache->slots) >= LATEST_FEW)))
        evict(dlist_tail_element(Entry, link, &cache->entries));
}

static Entry *add_entry(ModelDigest digest, const RkModel *model)
{
    make_room(model);

    /* Until the entry is complete, an error frees it along with the caller's memory. */
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "ringkm labeler", ALLOCSET_SMALL_SIZES);
    Entry *entry = MemoryContextAllocZero(memory, sizeof(Entry));

    entry->digest = digest;
    entry->options = model->options;
    entry->labeler.cluster_count = model->cluster_count;
    entry->labeler.rules = (RowRules){.options = &entry->options,
                                      .dims = model->dims,
                                      .dims_from_model = true,
                                      .source = OPTIONS_OF_MODEL};
    job_begin(&entry->job, &labeler_host, memory);
    JOB_RUN(&entry->job, entry->labeler.core = rk_labeler_create(entry->job.arena, model));

    Slot *slot = hash_search(cache->slots, &digest, HASH_ENTER, NULL);

    slot->entry = entry;
    dlist_push_head(&cache->entries, &entry->link);
    MemoryContextSetParent(memory, TopTransactionContext);
    return entry;
}

static pg_noinline Entry *find_or_add_entry(ModelDigest digest, Datum datum)
{
    if (cache == NULL)
        create_cache();

    const Slot *slot = hash_search(cache->slots, &digest, HASH_FIND, NULL);

    if (slot != NULL && !slot->entry->labeler.busy) {
        dlist_move_head(&cache->entries, &slot->entry->link);
        return slot->entry;
    }
    if (slot != NULL)
        evict(slot->entry);

    StoredModel *stored = DatumGetStoredModel(datum);
    Model model = model_open(stored);
    Entry *entry = add_entry(digest, &model.core);

    if (PointerGetDatum(stored) != datum)
        pfree(stored);
    return entry;
}

Labeler *labeler_for(Datum model)
{
    ModelDigest digest = remembered_digest(model);

    if (likely(cache != NULL && !dlist_is_empty(&cache->entries))) {
        Entry *latest = dlist_head_element(Entry, link, &cache->entries);

        if (likely(model_digests_equal(latest->digest, digest) && !latest->labeler.busy))
            return &latest->labeler;
    }
    return &find_or_add_entry(digest, model)->labeler;
}
