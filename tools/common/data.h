/* The names of the generated data, which numasort-bench passes on to numasort-gen. */
#ifndef TOOLS_COMMON_DATA_H
#define TOOLS_COMMON_DATA_H

#define DATA_KINDS "table|lines|records"
typedef enum data_kind { DATA_TABLE, DATA_LINES, DATA_RECORDS, DATA_KIND_COUNT } data_kind;

#define DATA_ORDERS "uniform|skewed|sorted|reversed|few"
typedef enum data_order { DATA_UNIFORM, DATA_SKEWED, DATA_SORTED, DATA_REVERSED, DATA_FEW } data_order;

#endif
