/* Writing Parquet. Arrow's writer takes one row group at a time, so each is written as a file of its own, and
 * parquet_footer.cc joins them. */
#include "module/parquet_file.h"

#include <arrow/array.h>
#include <arrow/array/array_dict.h>
#include <arrow/chunked_array.h>
#include <arrow/extension_type.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/base64.h>
#include <arrow/util/float16.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_writer.h>

#include <algorithm>
#include <cmath>

namespace
{

using parquet::schema::GroupNode;
using parquet::schema::NodePtr;
using parquet::schema::PrimitiveNode;

constexpr char SCHEMA_KEY[] = "ARROW:schema";
/* Fewer values tell nothing of whether a dictionary pays. */
constexpr int64_t LEAST_TELLING_VALUES = 10000;
/* Arrow's own is the slowest. */
constexpr int GZIP_LEVEL = 6;

/* Arrow writes a decimal's bytes only at their least fixed length, so other lengths change. */
NodePtr copy_node(const parquet::schema::Node &node)
{
    if (node.is_group()) {
        const auto &group = static_cast<const GroupNode &>(node);
        parquet::schema::NodeVector fields;
        for (int i = 0; i < group.field_count(); i++)
            fields.push_back(copy_node(*group.field(i)));
        /* Only the older kind of annotation tells a map from its entries. */
        if (node.converted_type() != parquet::ConvertedType::NONE || node.logical_type()->is_none())
            return GroupNode::Make(node.name(), node.repetition(), fields, node.converted_type(),
                                   node.field_id());
        return GroupNode::Make(node.name(), node.repetition(), fields, node.logical_type(), node.field_id());
    }
    const auto &leaf = static_cast<const PrimitiveNode &>(node);
    bool is_resized = node.logical_type()->is_decimal() && leaf.physical_type() != parquet::Type::INT32 &&
                      leaf.physical_type() != parquet::Type::INT64;
    return PrimitiveNode::Make(node.name(), node.repetition(), node.logical_type(),
                               is_resized ? parquet::Type::FIXED_LEN_BYTE_ARRAY : leaf.physical_type(),
                               is_resized ? arrow::DecimalType::DecimalSize(leaf.decimal_metadata().precision)
                                          : leaf.type_length(),
                               node.field_id());
}

/* Columns that come from a Parquet file keep its own types and names, which Arrow's do not always give back.
 */
std::shared_ptr<GroupNode> make_root(const arrow::Schema &schema, const parquet_file *kept)
{
    const GroupNode *old = kept ? kept->largest->schema()->group_node() : nullptr;
    parquet::schema::NodeVector fields(static_cast<size_t>(schema.num_fields()));
    for (int i = 0; i < schema.num_fields(); i++) {
        NodePtr &field = fields[static_cast<size_t>(i)];
        if (old && i < old->field_count()) {
            field = copy_node(*old->field(i));
            continue;
        }
        arrow::Status made =
            parquet::arrow::FieldToNode(schema.field(i), *parquet::default_writer_properties(),
                                        *parquet::default_arrow_writer_properties(), &field);
        if (!made.ok())
            throw failure(MODULE_BAD_DATA, "it has no type for the column '" + schema.field(i)->name() +
                                               "', " + schema.field(i)->type()->ToString() +
                                               "; write .arrow");
    }
    return std::static_pointer_cast<GroupNode>(
        GroupNode::Make(old ? old->name() : "schema", parquet::Repetition::REQUIRED, fields));
}

std::shared_ptr<const arrow::KeyValueMetadata> make_metadata(const arrow::Schema &schema,
                                                             const parquet_file *kept)
{
    auto old = kept ? kept->largest->key_value_metadata() : schema.metadata();
    if (kept && (kept->schema->num_fields() == schema.num_fields() || !old || !old->Contains(SCHEMA_KEY)))
        return old;
    auto made = old ? old->Copy() : std::make_shared<arrow::KeyValueMetadata>();
    auto stored = take(arrow::ipc::SerializeSchema(schema, pool()));
    check(made->Set(SCHEMA_KEY, arrow::util::base64_encode(std::string_view(*stored))));
    return made;
}

/* A dictionary of values that are nearly all different costs much time, and saves nothing. */
void follow_input(const parquet_file &input, int leaf, const parquet::ColumnChunkMetaData &chunk,
                  parquet::WriterProperties::Builder &builder, bool holds_dictionary)
{
    const parquet::ColumnDescriptor &column = *input.largest->schema()->Column(leaf);
    builder.compression(column.path(), chunk.compression());
    if (chunk.compression() == arrow::Compression::GZIP)
        builder.compression_level(column.path(), GZIP_LEVEL);
    if (chunk.num_values() < LEAST_TELLING_VALUES || holds_dictionary)
        return;
    int64_t distinct = read_page_header(*input.file, first_page_offset(chunk)).dictionary_values;
    if (distinct >= 0 && 2 * distinct < chunk.num_values() &&
        direct_encoding(chunk) == parquet::Encoding::UNKNOWN)
        return;
    builder.disable_dictionary(column.path());
    for (parquet::Encoding::type encoding : chunk.encodings())
        if (encoding >= parquet::Encoding::DELTA_BINARY_PACKED &&
            encoding != parquet::Encoding::RLE_DICTIONARY &&
            (!column.logical_type()->is_decimal() || column.physical_type() != parquet::Type::BYTE_ARRAY))
            builder.encoding(column.path(), encoding);
}

template <class Array> bool any_is_nan(const arrow::Array &values, const auto &is_nan)
{
    return std::ranges::any_of(static_cast<const Array &>(values),
                               [&](auto value) { return value && is_nan(*value); });
}

bool has_nan(const arrow::Array &values, std::span<const size_t> path)
{
    auto is_nan = [](double value) { return std::isnan(value); };
    switch (values.type_id()) {
    case arrow::Type::EXTENSION:
        return has_nan(*static_cast<const arrow::ExtensionArray &>(values).storage(), path);
    case arrow::Type::DICTIONARY:
        return has_nan(*static_cast<const arrow::DictionaryArray &>(values).dictionary(), path);
    case arrow::Type::STRUCT:
        return has_nan(*static_cast<const arrow::StructArray &>(values).field(static_cast<int>(path[0])),
                       path.subspan(1));
    case arrow::Type::HALF_FLOAT:
        return any_is_nan<arrow::HalfFloatArray>(
            values, [](uint16_t bits) { return arrow::util::Float16::FromBits(bits).is_nan(); });
    case arrow::Type::FLOAT:
        return any_is_nan<arrow::FloatArray>(values, is_nan);
    case arrow::Type::DOUBLE:
        return any_is_nan<arrow::DoubleArray>(values, is_nan);
    default:
        return false;
    }
}

class parquet_writer final : public module_writer
{
  public:
    parquet_writer(const module_writing &writing, const batch_pointer &blank)
    {
        schema = blank->schema();
        const auto *kept = writing.kept_columns ? dynamic_cast<const parquet_file *>(writing.like) : nullptr;
        root_ = make_root(*schema, kept);
        parquet::SchemaDescriptor leaves;
        parquet::arrow::SchemaManifest manifest;
        leaves.Init(root_);
        check(parquet::arrow::SchemaManifest::Make(&leaves, nullptr,
                                                   parquet::default_arrow_reader_properties(), &manifest));

        parquet::WriterProperties::Builder builder;
        bool is_framed = writing.like->codec == arrow::Compression::LZ4_FRAME;
        builder.memory_pool(pool())
            ->compression(is_framed ? arrow::Compression::LZ4 : writing.like->codec)
            ->max_row_group_length(INT64_MAX)
            ->enable_write_page_index()
            ->set_size_statistics_level(parquet::SizeStatisticsLevel::None);
        auto group = kept && kept->largest->num_row_groups() ? kept->largest->RowGroup(0) : nullptr;
        for (int leaf = 0; group && leaf < group->num_columns(); leaf++) {
            const arrow::Field &column = *schema->field(root_->FieldIndex(*leaves.GetColumnRoot(leaf)));
            follow_input(*kept, leaf, *group->ColumnChunk(leaf), builder,
                         arrow::is_dictionary(column.type()->id()));
        }

        std::vector<parquet::SortingColumn> order;
        properties_.push_back(builder.build());
        for (const module_key &key : std::span(writing.keys, writing.key_count)) {
            const parquet::arrow::SchemaField *field = &manifest.schema_fields.at(key.path[0]);
            for (size_t step : std::span(key.path, key.depth).subspan(1))
                field = &field->children.at(step);
            if (leaves.Column(field->column_index)->sort_order() == parquet::SortOrder::UNKNOWN)
                break;
            order.push_back({field->column_index, key.is_descending, key.has_nulls_first});
            key_paths_.emplace_back(key.path, key.path + key.depth);
            /* Only the whole order is ever used, unless the next key is a float. */
            if (!arrow::is_floating(field->field->type()->id()))
                properties_.back() = nullptr;
            properties_.push_back(builder.set_sorting_columns(order)->build());
        }

        auto out = std::make_shared<function_stream>([&](const void *data, size_t bytes) {
            blank_file_.append(static_cast<const char *>(data), bytes);
        });
        parquet::ParquetFileWriter::Open(out, root_, properties_.back(), make_metadata(*schema, kept))
            ->Close();
    }

    void write_head(module_sink sink) const override
    {
        write_to(sink, PARQUET_MAGIC.data(), PARQUET_MAGIC.size());
    }

    void write_group(const std::vector<batch_pointer> &pieces, module_sink body,
                     module_sink note) const override
    {
        bool is_in_body = false;
        uint64_t body_bytes = 0;
        std::string rest;
        auto out = std::make_shared<function_stream>([&](const void *data, size_t bytes) {
            if (is_in_body)
                write_to(body, data, bytes);
            else
                rest.append(static_cast<const char *>(data), bytes);
            body_bytes += is_in_body ? bytes : 0;
        });
        std::unique_ptr<parquet::arrow::FileWriter> writer;
        check(parquet::arrow::FileWriter::Make(
            pool(), parquet::ParquetFileWriter::Open(out, root_, properties_for(pieces)), schema,
            parquet::default_arrow_writer_properties(), &writer));
        is_in_body = true;
        check(writer->NewRowGroup());
        for (int i = 0; i < schema->num_fields(); i++)
            check(writer->WriteColumnChunk(gather(pieces, i)));
        is_in_body = false;
        rest.clear();
        check(writer->Close());
        write_note(rest, body_bytes, note);
    }

    void write_tail(std::span<const module_placed> groups, uint64_t offset, module_sink sink) const override
    {
        write_footer(footer(footer_within(blank_file_)), groups, offset, sink);
    }

  private:
    /* NaN sorts with the nulls, which Parquet cannot say, so a group that has one names only the keys before
     * it. */
    std::shared_ptr<parquet::WriterProperties> properties_for(const std::vector<batch_pointer> &pieces) const
    {
        for (size_t key = 0; key < key_paths_.size(); key++) {
            std::span<const size_t> path = key_paths_[key];
            for (const batch_pointer &piece : pieces)
                if (properties_[key] && has_nan(*piece->column(static_cast<int>(path[0])), path.subspan(1)))
                    return properties_[key];
        }
        return properties_.back();
    }

    static std::shared_ptr<arrow::ChunkedArray> gather(const std::vector<batch_pointer> &pieces, int column)
    {
        arrow::ArrayVector arrays;
        for (const batch_pointer &piece : pieces)
            arrays.push_back(piece->column(column));
        auto whole = std::make_shared<arrow::ChunkedArray>(arrays);
        /* Pieces whose dictionaries cannot be made one are written without. */
        return arrow::is_dictionary(whole->type()->id())
                   ? arrow::DictionaryUnifier::UnifyChunkedArray(whole, pool()).ValueOr(whole)
                   : whole;
    }

    std::shared_ptr<GroupNode> root_;
    std::vector<std::vector<size_t>> key_paths_;
    std::vector<std::shared_ptr<parquet::WriterProperties>>
        properties_; /* By the number of keys that they name. */
    std::string blank_file_;
};

} // namespace

std::unique_ptr<module_writer> write_parquet(const module_writing &writing, const batch_pointer &blank)
{
    return std::make_unique<parquet_writer>(writing, blank);
}
