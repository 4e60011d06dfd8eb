/*
 * Linux maps a program's code in large pieces, so most of a run's memory is code that only lies near what it calls.
 * This moves the code for workers, servers, the chat and tasks to the end, where a review never comes near it.
 * A pattern that no longer matches costs memory, and nothing else.
 */
SECTIONS {
  /* Identical functions are folded, so one of these may serve any crate, whichever its name mentions. */
  .text.shared : { *(.text.unlikely.* .text._ZN4core3ptr*) }
  .text.apart : {
    *(.text.*temporalio* .text.*tonic* .text.*prost* .text.*erased_serde* .text.*N2h2* .text.*$h2..*)
    *(.text.*object_store* .text.*quick_xml* .text.*octocrab* .text.*axum* .text.*syntect* .text.*toml_edit*)
    *(.text.*rmcp* .text.*lsp_* .text.*agent_client_protocol* .text.*reedline*)
    *(.text.*zune_* .text.*N5image* .text.*image_webp*)
    *(.text.*rolegate?serve* .text.*rolegate..serve* .text.*rolegate?forge* .text.*rolegate..forge*)
    *(.text.*rolegate?roles* .text.*rolegate..roles* .text.*rolegate?sandbox* .text.*rolegate..sandbox*)
    *(.text.*rolegate..error.._* .text.*rolegate..workflow..*)
  }
} INSERT AFTER .text;
