/*
 * labelers.c: the cache of labelers, by their models' digests.
 *
 * It lasts for the connection and serves all its calls, so that ringkm_assign and ringkm_distance
 * share a labeler, and a run of one-row transactions prepares it once. A digest stands for a
 * model's contents, so no entry is ever out of date.
 *
 * Models that are used once must not fill ringkm.memory_limit. So the cache starts small, remembers
 * the digests that it evicts, and grows when one of those is asked for again.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/pg_prng.h"
#include "lib/ilist.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "pg/apply/labelers.h"
#include "pg/host.h"
#include "pg/model/digest.h"
#include "pg/parallel.h"
#include "pg/placeholders.h"

/* At first the cache keeps as many labelers as fit in this, or else the latest few. */
#define FIRST_CAPACITY ((size_t)32 << 20)
#define LATEST_FEW 4

#define MOST_EVICTED_DIGESTS 65536

/* When the limit forces an eviction, this share of new entries counts as recently used. */
#define ADMITTED_SHARE 0.25

/*
 * Each lies in a memory context of its own. It also has its own host, so that the core refuses a
 * model only if that alone is too large. The ledger of labeler_host holds their sum.
 *
 * In a parallel query that sum is held to this process's share of the limit. But the model in use
 * may take the whole limit, since the planner chose the workers without knowing its size.
 */
typedef struct Entry {
    RkHost host;
    ModelDigest digest;
    Labeler labeler;
    RkOptions options;
    DimNames names;
    RkArena *arena;
    MemoryContextCallback on_reset;
    dlist_node link;
} Entry;

typedef struct Slot {
    ModelDigest digest;
    Entry *entry; /* NULL once it has been evicted */
} Slot;

static struct {
    MemoryContext memory; /* NULL until the first model */
    HTAB *slots;
    dlist_head entries; /* the next to be evicted comes last */
    int count;
    size_t capacity;
    Entry *latest;     /* or NULL */
    size_t seen_limit; /* fit_host's, whose changes show when to ask for the share again */
} cache;

static void destroy_arena(void *argument)
{
    const Entry *entry = argument;

    rk_arena_destroy(entry->arena);
    host_release_if_idle();
}

static void evict(Entry *entry)
{
    /* NOLINTNEXTLINE(clang-analyzer-security.ArrayBound): a list with a count is not empty */
    Slot *slot = hash_search(cache.slots, &entry->digest, HASH_FIND, NULL);

    Assert(slot != NULL && slot->entry == entry);
    slot->entry = NULL;
    if (cache.latest == entry)
        cache.latest = NULL;
    cache.count--;
    dlist_delete(&entry->link);
    MemoryContextDelete(GetMemoryChunkContext(entry));
}

static void evict_last(void)
{
    evict(dlist_tail_element(Entry, link, &cache.entries));
}

static void forget_evicted_digests(void)
{
    HASH_SEQ_STATUS scan;
    const Slot *slot;

    hash_seq_init(&scan, cache.slots);
    while ((slot = hash_seq_search(&scan)) != NULL) {
        if (slot->entry == NULL)
            hash_search(cache.slots, &slot->digest, HASH_REMOVE, NULL);
    }
}

static inline bool latest_is_usable(void)
{
    return cache.latest != NULL && !cache.latest->labeler.busy &&
           labeler_host.simd == fit_host.simd && cache.seen_limit == fit_host.memory_limit;
}

/* Evicts a labeler that an error left busy, and all that were prepared for other kernels. */
static void evict_unusable(void)
{
    if (cache.latest != NULL && cache.latest->labeler.busy)
        evict(cache.latest);
    while (cache.count > 0 && labeler_host.simd != fit_host.simd)
        evict_last();
    labeler_host.simd = fit_host.simd;
}

static void follow_limit(void)
{
    cache.seen_limit = fit_host.memory_limit;
    labeler_host.peers = parallel_processes() - 1;
    labeler_host.memory_limit = host_whole_memory_limit() / (labeler_host.peers + 1);
}

/* A running statement may exceed the limit by the core's allowance. An idle connection may not. */
static void trim_after_transaction(XactEvent event, void *unused)
{
    if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_ABORT && event != XACT_EVENT_PREPARE)
        return;
    evict_unusable();
    follow_limit();
    while (cache.count > 0 && labeler_host.ledger.held > labeler_host.memory_limit)
        evict_last();
}

static void create_cache(void)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "ringkm labelers", ALLOCSET_SMALL_SIZES);
    HASHCTL layout = {.keysize = sizeof(ModelDigest), .entrysize = sizeof(Slot), .hcxt = memory};

    cache.slots = hash_create("ringkm digests", 16, &layout, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
    dlist_init(&cache.entries);
    cache.capacity = FIRST_CAPACITY;
    RegisterXactCallback(trim_after_transaction, NULL);
    MemoryContextSetParent(memory, TopMemoryContext);
    cache.memory = memory;
}

/* Evicts other entries, if it takes that to allow this one so many more bytes. */
static void make_room(const Entry *entry, size_t bytes)
{
    dlist_node *node = cache.entries.head.prev;

    while (node != &cache.entries.head && bytes > rk_working_room(&labeler_host)) {
        Entry *other = dlist_container(Entry, link, node);

        node = node->prev;
        if (other != entry)
            evict(other);
    }
}

/* A labeler grows as it is used, so room is made for each allocation. */
static void *allocate(RkHost *host, void *owner, size_t bytes)
{
    make_room((const Entry *)host, bytes);

    void *memory = labeler_host.allocate(host, owner, bytes);

    labeler_host.ledger.held += bytes;
    return memory;
}

static void release(RkHost *host, void *memory, size_t bytes)
{
    Assert(labeler_host.ledger.held >= bytes);
    labeler_host.ledger.held -= bytes;
    labeler_host.release(host, memory, bytes);
}

/* In a child of the current memory context, so that an error frees it. */
static Entry *create_entry(ModelDigest digest, const Model *model)
{
    MemoryContext memory =
        AllocSetContextCreate(CurrentMemoryContext, "ringkm labeler", ALLOCSET_SMALL_SIZES);
    Entry *entry = MemoryContextAlloc(memory, sizeof(Entry));

    *entry = (Entry){.host = labeler_host,
                     .digest = digest,
                     .options = model->core.options,
                     .names = model->options.dim_names,
                     .on_reset = {destroy_arena, entry}};
    entry->host.allocate = allocate;
    entry->host.release = release;
    entry->host.memory_limit = host_whole_memory_limit();
    entry->host.peers = 0;
    entry->host.ledger = (RkLedger){};
    entry->arena = rk_arena_create(&entry->host, memory);
    MemoryContextRegisterResetCallback(memory, &entry->on_reset);
    if (entry->names.bytes > 0)
        entry->names.text = memcpy(rk_alloc(entry->arena, entry->names.bytes), entry->names.text,
                                   entry->names.bytes);
    entry->labeler = (Labeler){.core = rk_labeler_create(entry->arena, &model->core),
                               .rules = {.options = &entry->options,
                                         .dims = model->core.dims,
                                         .dims_from_model = true,
                                         .names = {&entry->names},
                                         .source = OPTIONS_OF_MODEL},
                               .cluster_count = model->core.cluster_count};
    return entry;
}

static Entry *add_entry(ModelDigest digest, const Model *model, bool was_evicted)
{
    while (!was_evicted && cache.count >= LATEST_FEW && labeler_host.ledger.held > cache.capacity)
        evict_last();
    if (hash_get_num_entries(cache.slots) > cache.count + MOST_EVICTED_DIGESTS)
        forget_evicted_digests();

    int count_before = cache.count;
    Entry *entry = create_entry(digest, model);
    Slot *slot = hash_search(cache.slots, &digest, HASH_ENTER, NULL);
    bool is_full =
        cache.count < count_before || labeler_host.ledger.held > labeler_host.memory_limit;

    slot->entry = entry;
    cache.count++;
    if (was_evicted)
        cache.capacity = Max(cache.capacity, labeler_host.ledger.held);
    MemoryContextSetParent(GetMemoryChunkContext(entry), cache.memory);

    /*
     * If rows cycle through more models than fit, evicting the least recently used would miss on
     * every row. So most new entries are then the next to go, and the others stay ("bimodal
     * insertion": Qureshi et al., Adaptive Insertion Policies for High Performance Caching, 2007).
     */
    if (is_full && pg_prng_double(&pg_global_prng_state) >= ADMITTED_SHARE)
        dlist_push_tail(&cache.entries, &entry->link);
    else
        dlist_push_head(&cache.entries, &entry->link);
    return entry;
}

static pg_noinline Entry *find_or_add_entry(ModelDigest digest, Datum datum)
{
    placeholders_require_caps();
    if (cache.memory == NULL)
        create_cache();
    evict_unusable();

    const Slot *slot = hash_search(cache.slots, &digest, HASH_FIND, NULL);
    bool is_cached = slot != NULL && slot->entry != NULL;

    if (!is_cached || cache.seen_limit != fit_host.memory_limit)
        follow_limit();
    if (is_cached) {
        dlist_move_head(&cache.entries, &slot->entry->link);
        slot->entry->host.memory_limit = host_whole_memory_limit();
        make_room(slot->entry, 1);
        return slot->entry;
    }

    StoredModel *stored = DatumGetStoredModel(datum);
    Model model = model_open(stored);
    Entry *entry = add_entry(digest, &model, slot != NULL);

    if (PointerGetDatum(stored) != datum)
        pfree(stored);
    return entry;
}

Labeler *labeler_for(Datum model)
{
    ModelDigest digest = remembered_digest(model);

    if (unlikely(!latest_is_usable() || !model_digests_equal(cache.latest->digest, digest)))
        cache.latest = find_or_add_entry(digest, model);
    return &cache.latest->labeler;
}
