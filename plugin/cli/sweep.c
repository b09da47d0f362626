#include "sweep.h"

#include "holdfast/batch.h"
#include "terminal.h"

static json_int_t number(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static enum hf_status sweep_lane(struct hf_session *session, struct hf_cli_sweep *sweep,
                                 enum hf_lane lane, json_int_t end, uint64_t total,
                                 struct hf_error *err)
{
    enum hf_status status = HF_OK;

    for (json_int_t next = 0; next < end && status == HF_OK;) {
        json_t *step = NULL;

        if (hf_cli_interrupted())
            return hf_fail(err, HF_EBUSY, "interrupted");
        status = hf_session_ask(session,
                                json_pack("{ss ss ss* si sI sI}", "command", sweep->command,
                                          "connection", sweep->connection, "to", sweep->to, "lane",
                                          (int)lane, "from", next, "end", end),
                                &step, err);
        if (status == HF_OK && sweep->take != NULL)
            status = sweep->take(sweep->context, hf_batch_of(step), err);
        next = number(step, "next");
        sweep->count += (uint64_t)number(step, "count");
        sweep->left += (uint64_t)number(step, "left");
        json_decref(step);
        if (sweep->doing != NULL)
            hf_cli_progress(sweep->doing, sweep->count, total);
    }
    return status;
}

enum hf_status hf_cli_sweep(struct hf_session *session, struct hf_cli_sweep *sweep,
                            struct hf_error *err)
{
    json_t *extent = NULL;
    enum hf_status status =
        hf_session_ask(session,
                       json_pack("{ss ss ss*}", "command", "extent", "connection",
                                 sweep->connection, "to", sweep->to),
                       &extent, err);
    const uint64_t queued = (uint64_t)number(extent, "queued");
    const uint64_t parked = (uint64_t)number(extent, "parked");
    const uint64_t total = (sweep->queued ? queued : 0) + (sweep->parked ? parked : 0);

    sweep->others = queued + parked - total;
    for (enum hf_lane lane = 0; lane < HF_LANE_COUNT && status == HF_OK; lane++) {
        const json_t *tail = json_array_get(json_object_get(extent, "tails"), lane);

        if (lane == HF_LANE_PARKED ? sweep->parked : lane < HF_SENT_LANES && sweep->queued)
            status = sweep_lane(session, sweep, lane, json_integer_value(tail), total, err);
    }
    hf_cli_progress_end();
    json_decref(extent);
    return status;
}
