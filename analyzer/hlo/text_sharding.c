#include "analyzer/base/text.h"
#include "analyzer/hlo/text_parts.h"

/* ---- Devices ---- */

static void print_bracketed(Buffer *out, const char *before, const int64_t *numbers, size_t count) {
    buffer_puts(out, before);
    buffer_putc(out, '[');
    hlo_print_numbers(out, numbers, count);
    buffer_putc(out, ']');
}

/* "<=[2,4]T(1,0)" */
static void print_iota(Buffer *out, const int64_t *sizes, size_t size_count, const int32_t *order, size_t order_count) {
    print_bracketed(out, "<=", sizes, size_count);
    for (size_t i = 0; size_count > 1 && i < order_count; i++) {
        hlo_print_int(out, i ? "," : "T(", order[i]);
        buffer_puts(out, i + 1 == order_count ? ")" : "");
    }
}

static void print_axis_name(Buffer *out, const char *name) {
    enum { MOST_NAME_BYTES = 256 }; /* It is repeated at each use. */
    buffer_putc(out, '\'');
    hlo_print_word(out, (Bytes){(const uint8_t *)name, strnlen(name, MOST_NAME_BYTES)});
    buffer_putc(out, '\'');
}

static void print_mesh(Buffer *out, const Xla__Mesh *mesh) {
    if (mesh && !mesh->n_axes && mesh->n_device_ids == 1) {
        hlo_print_int(out, "maximal_mesh[device_id=", mesh->device_ids[0]);
        buffer_putc(out, ']');
        return;
    }
    buffer_puts(out, "mesh[");
    for (size_t i = 0; mesh && i < mesh->n_axes; i++) {
        buffer_puts(out, i ? "," : "");
        print_axis_name(out, mesh->axes[i]->name);
        hlo_print_int(out, "=", mesh->axes[i]->size);
    }
    buffer_putc(out, ']');
    const Xla__IotaTransform *iota = mesh && mesh->optional_iota_transform_case ? mesh->iota_transform : NULL;
    if (iota && iota->n_reshape_dims > 1) {
        print_bracketed(out, ", device_ids=(", iota->reshape_dims, iota->n_reshape_dims);
        buffer_puts(out, "T(");
        hlo_print_numbers(out, iota->transpose_perm, iota->n_transpose_perm);
        buffer_puts(out, "))");
    } else if (mesh && mesh->n_device_ids) {
        buffer_puts(out, ", device_ids=(");
        hlo_print_numbers(out, mesh->device_ids, mesh->n_device_ids);
        buffer_putc(out, ')');
    }
}

static void print_axes(Buffer *out, const Xla__Mesh *mesh, Xla__AxisRef *const *axes, size_t count, const char *gap) {
    for (size_t i = 0; i < count; i++) {
        buffer_puts(out, i ? gap : "");
        if (mesh && (uint64_t)axes[i]->mesh_axis_index < mesh->n_axes)
            print_axis_name(out, mesh->axes[axes[i]->mesh_axis_index]->name);
        else
            buffer_int(out, axes[i]->mesh_axis_index);
        if (axes[i]->optional_sub_axis_info_case) {
            hlo_print_int(out, ":(", axes[i]->sub_axis_info->pre_size);
            hlo_print_int(out, ")", axes[i]->sub_axis_info->size);
        }
    }
}

static void print_groups(Buffer *out, Xla__ReplicaGroup *const *groups, size_t count) {
    buffer_putc(out, '{');
    for (size_t i = 0; i < count; i++)
        HLO_PRINT_LIST(out, i ? "," : "", groups[i], replica_ids);
    buffer_putc(out, '}');
}

void hlo_print_replica_groups(Buffer *out, const Xla__Instruction *instruction) {
    buffer_puts(out, ", replica_groups=");
    switch (instruction->replica_group_list_case) {
    case XLA__INSTRUCTION__REPLICA_GROUP_LIST_COLLECTIVE_DEVICE_LIST: {
        const Xla__CollectiveDeviceList *list = instruction->collective_device_list;
        print_groups(out, list->replica_groups, list->n_replica_groups);
        break;
    }
    case XLA__INSTRUCTION__REPLICA_GROUP_LIST_IOTA_COLLECTIVE_DEVICE_LIST: {
        const Xla__IotaReplicaGroupList *list = instruction->iota_collective_device_list;
        print_bracketed(out, "", (int64_t[]){list->num_replica_groups, list->num_devices_per_group}, 2);
        print_iota(out, list->iota_reshape_dims, list->n_iota_reshape_dims, list->iota_transpose_perm,
                   list->n_iota_transpose_perm);
        break;
    }
    case XLA__INSTRUCTION__REPLICA_GROUP_LIST_MESH_AXES_REPLICA_GROUP_LIST: {
        const Xla__MeshAxesReplicaGroupList *list = instruction->mesh_axes_replica_group_list;
        print_mesh(out, list->mesh);
        buffer_puts(out, " {");
        print_axes(out, list->mesh, list->axes, list->n_axes, ",");
        buffer_putc(out, '}');
        break;
    }
    default:
        print_groups(out, instruction->replica_groups, instruction->n_replica_groups);
    }
}

/* ---- Shardings ---- */

static void print_sources(Buffer *out, const char *before, Xla__OpMetadata *const *metadata, size_t count) {
    if (!count)
        return;
    buffer_puts(out, before);
    for (size_t i = 0; i < count; i++) {
        buffer_puts(out, count == 1 ? "" : i ? ", {" : "{");
        hlo_print_metadata(out, metadata[i]);
        buffer_puts(out, count == 1 ? "" : "}");
    }
    buffer_putc(out, '}');
}

static void print_axis_set(Buffer *out, const char *before, const Xla__Mesh *mesh, Xla__AxisRef *const *axes,
                           size_t count) {
    if (count) {
        buffer_puts(out, before);
        print_axes(out, mesh, axes, count, ", ");
        buffer_putc(out, '}');
    }
}

static void print_named(Buffer *out, const Xla__NamedSharding *named, bool with_metadata) {
    const Xla__Mesh *mesh = named->mesh;
    print_mesh(out, mesh);
    bool is_maximal = mesh && !mesh->n_axes && mesh->n_device_ids == 1;
    size_t axis_count = named->n_dim_shardings || !mesh ? 0 : mesh->n_axes;
    if (is_maximal) {
        /* Its mesh says it all. */
    } else if (!named->n_dim_shardings && !named->n_unreduced_axes && !named->n_manual_axes &&
               !named->n_replicated_axes) {
        buffer_puts(out, ", replicated");
    } else if (axis_count && named->n_unreduced_axes == axis_count) {
        buffer_puts(out, ", unreduced");
    } else if (axis_count && named->n_manual_axes == axis_count) {
        buffer_puts(out, ", manual");
    } else {
        buffer_puts(out, ", [");
        for (size_t i = 0; i < named->n_dim_shardings; i++) {
            const Xla__DimensionSharding *dimension = named->dim_shardings[i];
            buffer_puts(out, i ? ", {" : "{");
            print_axes(out, mesh, dimension->axes, dimension->n_axes, ", ");
            buffer_puts(out, dimension->is_closed ? "}" : dimension->n_axes ? ", ?}" : "?}");
        }
        buffer_putc(out, ']');
        print_axis_set(out, ", replicated={", mesh, named->replicated_axes, named->n_replicated_axes);
        print_axis_set(out, ", unreduced={", mesh, named->unreduced_axes, named->n_unreduced_axes);
        print_axis_set(out, ", manual={", mesh, named->manual_axes, named->n_manual_axes);
    }
    print_sources(out, ", metadata={", named->metadata, with_metadata ? named->n_metadata : 0);
}

static void print_type(Buffer *out, Xla__Sharding__Type type) {
    hlo_print_enum(out, &xla__sharding__type__descriptor, (int)type, 0, true);
}

static void print_tiled(Buffer *out, const Xla__Sharding *sharding) {
    print_bracketed(out, "devices=", sharding->tile_assignment_dimensions, sharding->n_tile_assignment_dimensions);
    if (sharding->n_iota_reshape_dims)
        print_iota(out, sharding->iota_reshape_dims, sharding->n_iota_reshape_dims, sharding->iota_transpose_perm,
                   sharding->n_iota_transpose_perm);
    else
        hlo_print_numbers(out, sharding->tile_assignment_devices, sharding->n_tile_assignment_devices);
    buffer_puts(out, sharding->replicate_on_last_tile_dim ? " last_tile_dim_replicate" : "");
    for (size_t i = 0; i < sharding->n_last_tile_dims; i++) {
        buffer_puts(out, i ? ", " : " last_tile_dims={");
        print_type(out, sharding->last_tile_dims[i]);
    }
    buffer_puts(out, sharding->n_last_tile_dims ? "}" : "");
}

void hlo_print_sharding(Buffer *out, const Xla__Sharding *sharding, bool with_metadata) {
    buffer_putc(out, '{');
    if (sharding->optional_named_sharding_case) {
        print_named(out, sharding->named_sharding, with_metadata);
    } else if (sharding->type == XLA__SHARDING__TYPE__TUPLE) {
        for (size_t i = 0; i < sharding->n_tuple_shardings; i++) {
            buffer_puts(out, i ? ", " : "");
            if (i && i % 5 == 0)
                buffer_printf(out, "/*index=%zu*/", i);
            hlo_print_sharding(out, sharding->tuple_shardings[i], with_metadata);
        }
    } else if (sharding->type == XLA__SHARDING__TYPE__OTHER) {
        print_tiled(out, sharding);
    } else {
        print_type(out, sharding->type);
        if (sharding->type == XLA__SHARDING__TYPE__MAXIMAL && sharding->n_tile_assignment_devices)
            hlo_print_int(out, " device=", sharding->tile_assignment_devices[0]);
    }
    if (sharding->is_shard_group)
        hlo_print_int(out, sharding->shard_group_type ? " shard_like " : " shard_as ", sharding->shard_group_id);
    print_sources(out, " metadata={", sharding->metadata, with_metadata ? sharding->n_metadata : 0);
    buffer_putc(out, '}');
}
